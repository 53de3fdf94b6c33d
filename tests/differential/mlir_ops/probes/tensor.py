"""`tensor`. Each probe that changes a tensor also gives the old one, which must have stayed."""

import numpy as np

from tests.differential.mlir_ops.probe import Oracle, Probe
from tests.differential.mlir_ops.values import arrays

_OLD = "%s = tensor.cast %a : $a to $a"


def _elements():
    for element in ("i1", "i24", "f64", "complex<f32>"):
        type = f"tensor<2x3?x{element}>"
        yield Probe(
            f"{type} index {element} -> {type} {type} {element}",
            f"""%r = tensor.insert %c into %a[%i1, %b] : $a
            %t = tensor.extract %a[%i1, %b] : $a
            {_OLD}""",
            arrays(b=[2, 0]),
        )
        body = "%r = tensor.from_elements %a, %b, %b, %a, %a, %a : $r"
        yield Probe(f"{element} {element} -> tensor<2x3x{element}>", body)
    yield Probe("index -> tensor<index>", "%r = tensor.from_elements %a : $r")
    for element in ("i1", "index", "f32"):
        yield Probe(f"{element} -> tensor<2x2x{element}>", "%r = tensor.splat %a : $r")
    yield Probe("f64 -> tensor<2x3?xf64>", "%r = tensor.splat %a[%i3] : $r")
    yield Probe("tensor<2?x3xi8> index -> index", "%r = tensor.dim %a, %b : $a", arrays(b=[0, 1]))


def _shapes():
    for signature, op in (
        ("tensor<2x3xf32> -> tensor<2?x3?xf32>", "cast %a : $a to $r"),
        ("tensor<2?x3xf32> -> tensor<2x3xf32>", "cast %a : $a to $r"),
        ("tensor<2x3?x2xi8> -> tensor<2x6?xi8>", "collapse_shape %a [[0], [1, 2]] : $a into $r"),
        ("tensor<1x1xf64> -> tensor<f64>", "collapse_shape %a [] : $a into $r"),
        (
            "tensor<6xi1> -> tensor<2x3xi1>",
            "expand_shape %a [[0, 1]] output_shape [2, 3] : $a into $r",
        ),
        (
            "tensor<6?xf64> -> tensor<2x3?xf64>",
            "expand_shape %a [[0, 1]] output_shape [2, %i3] : $a into $r",
        ),
        ("tensor<f64> -> tensor<1x1xf64>", "expand_shape %a [] output_shape [1, 1] : $a into $r"),
    ):
        yield Probe(signature, f"%r = tensor.{op}")
    for element, result in (("index", "3?x2?"), ("i32", "3x2")):
        yield Probe(
            f"tensor<2x3xf32> -> tensor<{result}xf32>",
            f"""%shape = arith.constant dense<[3, 2]> : tensor<2x{element}>
            %r = tensor.reshape %a(%shape) : ($a, tensor<2x{element}>) -> $r""",
        )
    for axis, signature in enumerate(
        (
            "tensor<1?x2xf64> tensor<2x2xf64> -> tensor<4?x2xf64>",
            "tensor<2x1xi8> tensor<2x3xi8> -> tensor<2x5xi8>",
        )
    ):
        yield Probe(
            signature,
            f"%r = tensor.concat dim({axis}) %a, %b, %a : ($a, $b, $a) -> $r",
            instead=Oracle(
                "MLIR 19 has no pass that lowers it",
                lambda a, b, axis=axis: np.concatenate([a, b, a], axis),
            ),
        )
    for amounts, result in (
        ("low[1, 0] high[0, 2]", "3x4"),
        ("nofold low[0, 0] high[0, 0]", "2x2"),
        ("low[%i2, 1] high[%i1, %i0]", "5?x3?"),
    ):
        for padding in ("%b", "%position"):
            yield Probe(
                f"tensor<2x2xindex> index -> tensor<{result}xindex>",
                f"""%r = tensor.pad %a {amounts} {{
                ^bb0(%i: index, %j: index):
                  %position = arith.subi %i, %j : index
                  tensor.yield {padding} : index
                }} : $a to $r""",
            )


def _slices():
    whole = "tensor<3x4?xf64>"
    for window, shape in (
        ("[1, 1] [2, 2] [1, 2]", "2x2x"),
        ("[%b, 0] [2, %i2] [1, %i3]", "2x2?x"),
        ("[0, %b] [3, 1] [1, 1]", "3x"),
        ("[%b, 0] [1, 4] [1, 1]", "4x"),
        ("[%b, 2] [1, 1] [1, 1]", ""),
        ("[2, 3] [3, 2] [-1, -2]", "3x2x"),
    ):
        part = f"tensor<{shape}f64>"
        yield Probe(
            f"{whole} index {part} -> {whole} {whole} {part}",
            f"""%r = tensor.insert_slice %c into %a{window} : $c into $a
            %t = tensor.extract_slice %a{window} : $a to $t
            {_OLD}""",
            arrays(b=[1, 0]),
        )
    yield Probe(
        "tensor<5xf32> -> tensor<5xf32>",
        """%head = tensor.extract_slice %a[0] [4] [1] : $a to tensor<4xf32>
        %r = tensor.insert_slice %head into %a[1] [4] [1] : tensor<4xf32> into $a""",
    )


def probes():
    for group in (_elements, _shapes, _slices):
        yield from group()
