"""What the transform knows about a module: its witnesses, methods, closures and effects."""
