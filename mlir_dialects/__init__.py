"""Upstream MLIR, where xDSL lacks it or reads or prints it differently."""
