"""Exercise sheets: a problem for each student, with its pages and its answer key."""
