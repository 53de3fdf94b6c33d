"""Building functions in the `llvm` dialect."""
