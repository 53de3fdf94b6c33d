"""One op per SIL instruction, a family per file."""
