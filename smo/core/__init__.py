"""The solver for the standard form. Read form.py first: it explains the words used here."""
