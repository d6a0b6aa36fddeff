"""Textbook SMO on a problem, recorded and shown step by step. Only this imports `smo`."""
