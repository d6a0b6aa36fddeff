"""Fast code for blocks of the kernel matrix, and for sums over it. Read gram.py first."""
