"""Machine code, and calls into it from Python."""
