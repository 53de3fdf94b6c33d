"""From Swift, SIL and MLIR input to a function in core IR."""
