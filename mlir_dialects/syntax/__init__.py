"""MLIR's custom syntax for operations that xDSL reads only in generic form, or not at all."""
