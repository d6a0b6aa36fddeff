"""Run textbook SMO on a problem, and show each step. Only this package imports `smo`."""
