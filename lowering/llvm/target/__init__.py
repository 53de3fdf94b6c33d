"""LLVM itself, the machines it compiles for, and the C library. Nothing here imports xDSL."""
