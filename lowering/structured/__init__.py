"""From `affine`, `tensor`, `linalg`, `vector` and `complex` to loops over buffers."""
