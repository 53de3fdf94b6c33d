"""`linalg`, on tensors and memrefs, and on operands of one element type or of several."""

import re
from dataclasses import replace

from silad.mlir_dialects.syntax.linalg_names import NAMED
from tests.differential.mlir_ops.probe import ARGUMENTS, Probe
from tests.differential.mlir_ops.values import arrays, lanewise

_UNSIGNED = "{cast = #linalg.type_fn<cast_unsigned>}"
_PROBED_APART = ("fill", "select", "div_unsigned", "contract", "elementwise")
_EXTENTS = {"n": 1, "b": 2, "g": 2, "c": 2, "f": 3, "m": 2, "i": 2, "j": 4, "k": 3}
_SPACE = {"d": (1, 1, 2), "h": (2, 1, 2), "w": (1, 2, 3)}
"""For each axis of space: the stride, the dilation, and the extent of the output."""


def _op(name, shapes, elements, container="tensor", before="", after="", edges=False, **options):
    """The last operand is the output. A shape of `None` is that of a scalar."""
    elements = elements.split() * (1 if " " in elements else len(shapes))
    types = [
        element if shape is None else f"{container}<{shape}{'x' * bool(shape)}{element}>"
        for shape, element in zip(shapes, elements)
    ]
    *inputs, output = ARGUMENTS[: len(types)]
    values, input_types = (", ".join(sigil + x for x in inputs) for sigil in "%$")
    op = f"linalg.{name} {before} ins({values} : {input_types}) outs(%{output} : $r) {after}"
    if container == "memref":
        body = f"{op}\n%r = memref.cast %{output} : $r to $r"
    else:
        has_arrow = name not in ("transpose", "broadcast", "reduce", "map")
        body = f"%r = {op} {'-> $r' * has_arrow}"
    return Probe(f"{' '.join(types)} -> {types[-1]}", body, arrays(edges), **options)


def _elementwise():
    square = "2?x2"
    for name, definition in NAMED.items():
        name, shapes = name.removeprefix("linalg."), [square] * (definition.inputs + 1)
        if not definition.axes and name not in _PROBED_APART:
            yield _op(name, shapes, "f32", edges=True)
    for name in ("add", "sub", "mul", "max", "min"):
        yield _op(name, [square] * 3, "i8", "memref", edges=True)
    for name, element in (("add", "i1"), ("mul", "i1"), ("max", "i1"), ("mul", "complex<f64>")):
        yield _op(name, [square] * 3, element, edges=True)
    for name in ("div", "div_unsigned"):
        probe = _op(name, [square] * 3, "i8")
        yield replace(probe, draw=lanewise(lambda a, b, _: b not in (0, -1), edges=False))
    yield _op("select", [square] * 4, "i1 f64 f64 f64", edges=True)
    conversions = ("f64 f64", "f64 f32", "i8 f32", "i8 i32", "i32 i8", "f32 i32", "i1 i8")
    for elements in (*conversions, "index index", "complex<f32> complex<f32>"):
        yield _op("copy", [square] * 2, elements)
        yield _op("fill", [None, square], elements)
    yield _op("copy", [square] * 2, "i8 i32", before=_UNSIGNED)
    yield _op("fill", [None, square], "f64", "memref")


def _shapes(definition, is_strided):
    """Extents that suit the op. If its definition is wrong, MLIR refuses them or disagrees."""

    def extent(operand, axis):
        if not (definition.is_windowed and axis in _SPACE):
            return _EXTENTS[axis]
        stride, dilation, count = _SPACE[axis] if is_strided else (1, 1, _SPACE[axis][2])
        return {0: (count - 1) * stride + dilation + 1, 1: 2}.get(operand, count)

    return [
        None
        if not axes and operand < definition.inputs
        else "x".join(str(extent(operand, axis)) for axis in axes)
        for operand, axes in enumerate(definition.axes)
    ]


def _window(definition):
    axes = [_SPACE[axis] for axis in definition.axes[0] if axis in _SPACE]
    strides, dilations = (
        f"dense<{[axis[field] for axis in axes]}> : tensor<{len(axes)}xi64>" for field in (0, 1)
    )
    return f"{{strides = {strides}, dilations = {dilations}}}"


def _grouped_channels_last(shapes, element):
    """`conv_2d_nhwgc_gfhwc`, which MLIR 19 lacks."""
    maps = ", ".join(
        f"affine_map<(n, h, w, g, f, y, x, c) -> ({indices})>"
        for indices in ("n, h * 2 + y, w + x * 2, g, c", "g, f, y, x, c", "n, h, w, g, f")
    )
    kinds = ", ".join(['"parallel"'] * 5 + ['"reduction"'] * 3)
    region = """{
    ^bb0(%x: f64, %y: f64, %old: f64):
      %product = arith.mulf %x, %y : f64
      %sum = arith.addf %old, %product : f64
      linalg.yield %sum : f64
    }"""
    traits = f"{{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
    return _op("generic", shapes, element, before=traits, after=region).body


def _with_zero_points(name, shapes, window):
    """MLIR 19 lacks it, and subtracts the zero points before the plain convolution."""
    plain, first = name.removesuffix("_q"), [*shapes[:2], shapes[-1]]
    if plain == "conv_2d_nhwgc_gfhwc":
        older = _grouped_channels_last(first, "f64")
    else:
        older = _op(plain, first, "f64", before=window).body
    older = older.replace("ins(%a, %b", "ins(%a.less, %b.less").replace("outs(%c", "outs(%e")
    for array, zero in ("ac", "bd"):
        splat = f"%{zero}.all = tensor.splat %{zero} : ${array}"
        older = f"{splat}\n%{array}.less = arith.subf %{array}, %{zero}.all : ${array}\n{older}"
    return _op(name, shapes, "f64", before=window, in_mlir_19=older)


def _chosen_functions():
    square = ["2?x2"] * 3
    yield _op("elemwise_unary", square[:2], "f32 f64", before="{fun = #linalg.unary_fn<tanh>}")
    for function in ("sub", "max_signed", "min_unsigned"):
        chosen = f"{{fun = #linalg.binary_fn<{function}>, cast = #linalg.type_fn<cast_unsigned>}}"
        yield _op("elemwise_binary", [None, *square[:2]], "i8 i16 i32", before=chosen)
    for kind, inputs in (("tanh", 1), ("div", 2)):
        shapes, chosen = square[: inputs + 1], f"kind=#linalg.elementwise_kind<{kind}>"
        yield _op(
            "elementwise", shapes, "f64", before=chosen, in_mlir_19=_op(kind, shapes, "f64").body
        )
    maps = ", ".join(f"affine_map<(m, n, k) -> ({axes})>" for axes in ("m, k", "n, k", "m, n"))
    shapes = ["2x3", "4x3", "2x4"]
    older = _op("matmul_transpose_b", shapes, "f32 f64 f64").body
    yield _op(
        "contract", shapes, "f32 f64 f64", before=f"indexing_maps = [{maps}]", in_mlir_19=older
    )
    yield _op("fill_rng_2d", [None, None, None, "2x3?"], "f64 f64 i32 f64")


def _contractions():
    for name, definition in NAMED.items():
        if not definition.axes or name == "linalg.fill_rng_2d":
            continue
        name = name.removeprefix("linalg.")
        is_strided = definition.is_windowed and not re.fullmatch(r"conv_\dd", name)
        shapes, window = _shapes(definition, is_strided), _window(definition) * is_strided
        if name == "conv_2d_nhwgc_gfhwc":
            older = _grouped_channels_last(shapes, "f64")
            yield _op(name, shapes, "f64", before=window, in_mlir_19=older)
        elif name == "batch_reduce_matmul":
            # MLIR 19 builds an invalid body for mixed types.
            yield _op(name, shapes, "f32")
        elif name in ("conv_2d_nchw_fchw_q", "conv_2d_nhwgc_gfhwc_q"):
            yield _with_zero_points(name, shapes, window)
        elif definition.inputs == 4:
            yield _op(name, shapes, "i8 i8 i32 i32 i32", before=window)
        else:
            yield _op(name, shapes, "i8 i16 i32", before=window)
            if "_nchw_" in name or not definition.is_windowed:
                yield _op(name, shapes, "f32 f32 f64", "memref", window, edges="max" in name)
    shapes = ["2?x3", "3x4", "2?x4"]
    for elements in ("f64", "i1", "complex<f32>", "f32 i8 f64"):
        yield _op("matmul", shapes, elements)
    yield _op("matmul", shapes, "i8 i8 i32", before=_UNSIGNED)
    maps = ", ".join(f"affine_map<(m, n, k) -> ({axes})>" for axes in ("k, m", "k, n", "m, n"))
    shapes = ["3x2", "3x4", "2x4"]
    older = _op("matmul_transpose_a", shapes, "f64").body
    yield _op("matmul", shapes, "f64", before=f"indexing_maps = [{maps}]", in_mlir_19=older)


def _rearrangements():
    for container in ("tensor", "memref"):
        for name, shapes, after in (
            ("transpose", ["2x3?x4", "3?x4x2"], "permutation = [1, 2, 0]"),
            ("broadcast", ["3?", "2x3?x2"], "dimensions = [0, 2]"),
            ("broadcast", ["", "2"], "dimensions = [0]"),
        ):
            for element in ("f32", "i1"):
                yield _op(name, shapes, element, container, after=after)
        for combiner in ("subf", "maximumf", "addf fastmath"):
            name, *flags = combiner.split()
            short = f"{{ arith.{name} {'{fastmath = #arith.fastmath<nnan>}' * len(flags)} }}"
            yield _op("reduce", ["2x3?x2", "3?"], "f64", container, short, "dimensions = [0, 2]")
            yield _op("map", ["3?"] * 3, "f64", container, short)
        region = """(%x: f32, %y: f64) {
          %wide = arith.extf %x : f32 to f64
          %z = arith.subf %wide, %y : f64
          linalg.yield %z : f64
        }"""
        yield _op("reduce", ["2x3", "2"], "f32 f64", container, after=f"dimensions = [1] {region}")
        yield _op("map", ["3"] * 3, "f32 f64 f64", container, after=region)
    yield Probe(
        "tensor<3xf64> tensor<3xi8> tensor<f64> tensor<i8> -> tensor<f64> tensor<i8>",
        """%r, %s = linalg.reduce ins(%a, %b : $a, $b) outs(%c, %d : $c, $d) dimensions = [0]
        (%x: f64, %n: i8, %y: f64, %m: i8) {
          %z = arith.addf %x, %y : f64
          %k = arith.maxsi %n, %m : i8
          linalg.yield %z, %k : f64, i8
        }""",
    )


def _generic():
    region = """{
    ^bb0(%x: index, %y: index, %old: index):
      %j = linalg.index 1 : index
      %p = arith.muli %x, %y : index
      %q = arith.addi %p, %j : index
      %tripled = arith.muli %old, %i3 : index
      %z = arith.subi %q, %tripled : index
      linalg.yield %z : index
    }"""
    for container in ("tensor", "memref"):
        for shapes, maps, second, more in (
            (["2x3", "3x2", "2x3"], ["i, j", "j, i", "i, j"], "parallel", ', doc = "a note"'),
            (["2?x3", None, "2?"], ["i, j", "", "i"], "reduction", ', library_call = "unused"'),
            (["5?", "3", "2"], ["i * 2 + j", "j", "i"], "reduction", ""),
            (["2x3", "3x2", "2"], ["i, j", "2 - j, 1", "i"], "reduction", ""),
            (["2x3", "2", "2"], ["i, j", "(i + j) mod 2", "i"], "reduction", ""),
            (["2x3", "3", "4"], ["i, j", "j", "i + j"], "reduction", ""),
        ):
            maps = ", ".join(f"affine_map<(i, j) -> ({indices})>" for indices in maps)
            first = "reduction" if shapes[2] == "4" else "parallel"
            traits = f'{{indexing_maps = [{maps}], iterator_types = ["{first}", "{second}"]{more}}}'
            yield _op("generic", shapes, "index", container, traits, region)
    yield Probe(
        "tensor<3xf32> -> tensor<3xf32> tensor<3xf32>",
        """%r, %s = linalg.generic {iterator_types = ["parallel"], indexing_maps = [
          affine_map<(i) -> (2 - i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>]}
        ins(%a : $a) outs(%a, %a : $a, $a) {
        ^bb0(%x: f32, %y: f32, %z: f32):
          %sum = arith.subf %x, %z : f32
          linalg.yield %sum, %x : f32, f32
        } -> ($a, $a)""",
    )


def probes():
    for group in (_elementwise, _chosen_functions, _contractions, _rearrangements, _generic):
        yield from group()
