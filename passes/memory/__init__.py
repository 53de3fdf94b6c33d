"""Passes that give a meaning to what MLIR leaves undefined about buffers."""
