"""Find the faulty line of a Python solver, by watching it run."""
