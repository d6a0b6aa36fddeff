"""Set several solvers, or one at several settings, side by side."""
