"""A function around each named op of `linalg`, with shapes that follow from its definition."""

from silad.mlir_dialects.syntax.linalg_names import NAMED

STRIDES, DILATIONS = (2, 1, 2), (1, 2, 3)

FIXED_BY_NAME = {
    name: definition
    for name, definition in NAMED.items()
    if name.removeprefix("linalg.") not in ("contract", "elementwise", "fill_rng_2d")
}
"""Those that need no attribute, and whose inputs may all have one type."""


def named_function(name: str, source: str, target: str, attributes: str = "") -> tuple[str, list]:
    """Its text, and the shape and element type of each parameter."""
    definition, symbol = NAMED[name], name.removeprefix("linalg.")
    axes = definition.axes or ["" if symbol == "fill" else "ij"] * definition.inputs + ["ij"]
    extents = {axis: 2 + place % 2 for place, axis in enumerate(sorted(set("".join(axes))))}
    shapes = [[extents[axis] for axis in each] for each in axes]
    if definition.is_windowed:
        space = [axis for axis in axes[0] if axis in "dhw"]
        strides, dilations = STRIDES[: len(space)], DILATIONS[: len(space)]
        if symbol in ("conv_1d", "conv_2d", "conv_3d"):
            strides = dilations = [1] * len(space)
        else:
            type = f"tensor<{len(space)}xi64>"
            attributes += f"strides = dense<{list(strides)}> : {type}, "
            attributes += f"dilations = dense<{list(dilations)}> : {type}"
        for axis, stride, dilation in zip(space, strides, dilations):
            shapes[0][axes[0].index(axis)] = (extents[axis] - 1) * (stride + dilation) + 1
    elements = [source] * definition.inputs + [target]
    if symbol == "select":
        elements[0] = "i1"
    types = [
        f"tensor<{''.join(f'{n}x' for n in shape)}{element}>"
        if shape or place == definition.inputs
        else element
        for place, (shape, element) in enumerate(zip(shapes, elements))
    ]
    names = [f"%a{place}" for place in range(len(types))]
    text = f"""
    func.func @{symbol}({", ".join(map(": ".join, zip(names, types)))}) -> {types[-1]} {{
      %r = {name} {{{attributes}}} ins({", ".join(names[:-1])} : {", ".join(types[:-1])})
          outs({names[-1]} : {types[-1]}) -> {types[-1]}
      return %r : {types[-1]}
    }}"""
    return text, list(zip(shapes, elements))


def usual_element(name: str) -> str:
    return "i32" if "unsigned" in name or "quantized" in name else "f64"
