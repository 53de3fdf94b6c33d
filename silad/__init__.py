"""Gradients of Swift and MLIR functions, compiled to machine code."""
