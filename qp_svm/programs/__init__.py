"""The three quadratic programs, each stated literally in CVXPY."""
