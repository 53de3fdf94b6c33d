"""The syntax of instructions, which each states once for both SIL text and MLIR."""
