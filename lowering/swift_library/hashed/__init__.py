"""`Dictionary`, `Set` and `Hasher`."""
