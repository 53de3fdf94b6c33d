"""The `stablehlo-to-linalg` pass: a file for each family of ops, over `arrays` and `walk`."""
