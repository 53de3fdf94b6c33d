"""From core IR to the `llvm` dialect, and from there to llvmlite."""
