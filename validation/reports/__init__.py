"""A run, written for the terminal, as JSON and as JUnit XML."""
