"""The ops of upstream MLIR and of torch-mlir that xDSL lacks. Each file loads when it is needed."""
