"""Mark a class: from the files that were handed in to a gradebook and feedback."""
