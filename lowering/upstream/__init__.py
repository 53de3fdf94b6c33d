"""From the `ad` dialect to dialects that MLIR itself has."""
