"""What a problem is made of: checked arrays, exact numbers, labels, and their limits."""
