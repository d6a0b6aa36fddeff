"""Compare several solvers, or one solver at several settings."""
