"""Read what a student typed: lines, then statements, then the final value of each step."""
