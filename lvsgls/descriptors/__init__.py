"""Functions from an image to a descriptor array of shape (rows, cols, d)."""
