"""Every MLIR op that silad reads, with each of its attributes, against upstream MLIR's lowering."""
