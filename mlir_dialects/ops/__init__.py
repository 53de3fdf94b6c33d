"""The ops of upstream MLIR, torch-mlir and IREE that xDSL lacks. Each file loads when needed."""
