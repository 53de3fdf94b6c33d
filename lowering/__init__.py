"""From SIL and MLIR to machine code."""
