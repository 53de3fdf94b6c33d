"""How `memref.atomic_rmw` and `affine.parallel` number their kinds of reduction."""

NUMBERED_KINDS = (
    "addf addi assign maximumf maxs maxu minimumf mins minu mulf muli ori andi maxnumf minnumf xori"
).split()
"""In the IR, a kind is its place in this list: that of MLIR 19, and then what it lacks."""
