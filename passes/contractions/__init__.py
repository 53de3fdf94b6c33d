"""Products of matrices and convolutions: finding them, and running them in blocks."""
