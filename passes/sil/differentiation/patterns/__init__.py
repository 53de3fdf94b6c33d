"""The rewrite patterns of the transform, and the requests that they leave for one another."""
