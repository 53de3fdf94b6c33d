"""Removing the temporary arrays of Swift's `map`, `zip` and `filter`, before differentiation."""
