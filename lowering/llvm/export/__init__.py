"""
From the `llvm` and `adllvm` dialects to LLVM's text.

`xdsl.backend.llvm` drops linkage, function attributes, alias classes and the flags of intrinsics,
and llvmlite's objects, through which it goes, take five times as long as writing the text.
"""
