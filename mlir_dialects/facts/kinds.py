"""How MLIR numbers the kinds of reduction of `atomic_rmw` and `affine.parallel`, and roundings."""

NUMBERED_KINDS = (
    "addf addi assign maximumf maxs maxu minimumf mins minu mulf muli ori andi maxnumf minnumf xori"
).split()
"""In the IR, a kind is its place in this list: that of MLIR 19, and then what it lacks."""

ROUNDINGS = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
