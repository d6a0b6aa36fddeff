"""The set of all optimal α."""
