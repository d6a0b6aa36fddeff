"""Check a candidate for the optimum. This code does not know how the candidate was found."""
