"""Verification. Nothing here knows how a candidate was found."""
