"""`vector`, at ranks zero to three."""

import numpy as np

from tests.differential.mlir_ops.probe import Oracle, Probe
from tests.differential.mlir_ops.values import arrays

_EDGES = arrays(edges=True)
_TRANSPOSED = "affine_map<(i, j) -> (j, i)>"


def _lanes():
    for source, target in (
        ("f64", "vector<3xf64>"),
        ("i1", "vector<2x2xi1>"),
        ("index", "vector<2xindex>"),
        ("vector<3xf32>", "vector<3xf32>"),
        ("vector<3xf32>", "vector<2x3xf32>"),
        ("vector<1xi8>", "vector<4xi8>"),
        ("vector<2x1xf64>", "vector<2x2x3xf64>"),
    ):
        yield Probe(f"{source} -> {target}", "%r = vector.broadcast %a : $a to $r", _EDGES)
    for type in ("vector<3xf32>", "vector<2x2xf32>"):
        yield Probe(f"f32 -> {type}", "%r = vector.splat %a : $r", _EDGES)
    yield Probe(
        "f32 -> vector<2xf32>",
        """%one = vector.broadcast %a : f32 to vector<f32>
        %twice = arith.addf %one, %one : vector<f32>
        %r = vector.broadcast %twice : vector<f32> to $r""",
    )
    for whole, position, part in (
        ("vector<3xf64>", "2", "f64"),
        ("vector<3xi1>", "%a", "i1"),
        ("vector<2x3xf32>", "1", "vector<3xf32>"),
        ("vector<2x3xi24>", "1, 0", "i24"),
        ("vector<2x2x2xi8>", "1, 0", "vector<2xi8>"),
        ("vector<2xf32>", "", "vector<2xf32>"),
    ):
        draw = arrays(a=[2, 0, 1])
        body = f"%r = vector.extract %b[{position}] : $r from $b"
        yield Probe(f"index {whole} -> {part}", body, draw)
        body = f"%r = vector.insert %c, %b [{position}] : $c into $b"
        yield Probe(f"index {whole} {part} -> {whole}", body, draw)
    yield Probe(
        "index vector<2x3xf32> -> f32",
        "%r = vector.extract %b[1, %a] : f32 from $b",
        arrays(a=[2, 0, 1]),
        instead=Oracle("MLIR 19 has no lowering at this rank", lambda a, b: b[1, a]),
    )
    for signature, mask in (
        ("vector<3xf64> vector<3xf64> -> vector<4xf64>", [5, 0, 0, 3]),
        ("vector<2xi1> vector<5xi1> -> vector<3xi1>", [6, 1, 2]),
        ("vector<4xf32> vector<1xf32> -> vector<2xf32>", [4, 3]),
        ("vector<2x2xi8> vector<1x2xi8> -> vector<3x2xi8>", [2, 1, 1]),
    ):
        yield Probe(signature, f"%r = vector.shuffle %a, %b {mask} : $a, $b", _EDGES)
    for signature in (
        "vector<2xf32> -> vector<1xi64>",
        "vector<2xi16> -> vector<4xi8>",
        "vector<8xi1> -> vector<1xi8>",
        "vector<1xi24> -> vector<3xi8>",
        "vector<2xi24> -> vector<3xi16>",
        "vector<3xi4> -> vector<2xi6>",
    ):
        yield Probe(signature, "%r = vector.bitcast %a : $a to $r")
    yield Probe(
        "vector<2x2xi16> -> vector<2x4xi8>",
        "%r = vector.bitcast %a : $a to $r",
        instead=Oracle("MLIR 19 lowers one dimension only", lambda a: a.astype("i2").view("i1")),
    )
    sizes = [2, -1, 0, 1, 3, 9]
    yield Probe("index -> vector<3xi1>", "%r = vector.create_mask %a : $r", arrays(a=sizes))
    body = "%r = vector.create_mask %a, %b : $r"
    yield Probe("index index -> vector<2x3xi1>", body, arrays(a=sizes, b=sizes))


def _arithmetic():
    for type in ("vector<3xf64>", "vector<2x2xf32>"):
        yield Probe(
            f"{type} {type} {type} -> {type}",
            "%r = vector.fma %a, %b, %c : $a",
            _EDGES,
            besides=Oracle(
                "upstream rounds twice where the machine has no such instruction",
                lambda a, b, c: a.astype(np.longdouble) * b + c,
            ),
            ulps=1,
        )
    on_integers = "add mul and or xor minui minsi maxui maxsi".split()
    on_floats = "add mul minnumf maxnumf minimumf maximumf".split()
    for kinds, elements in ((on_integers, ("i1", "i8", "index")), (on_floats, ("f32", "f64"))):
        for kind in kinds:
            for lanes, element in zip((5, 3, 1), elements):
                yield Probe(
                    f"vector<{lanes}x{element}> {element} -> {element} {element}",
                    f"""%r = vector.reduction <{kind}>, %a : $a into $r
                    %s = vector.reduction <{kind}>, %a, %b : $a into $r""",
                    _EDGES,
                    signed_zeros="num" not in kind and kind != "add",
                )
    yield Probe(
        "vector<4xf32> -> f32", "%r = vector.reduction <add>, %a fastmath<reassoc> : $a into $r"
    )


def _accesses():
    for buffer, at, type, attributes in (
        ("memref<6xf64>", "%b", "vector<3xf64>", ""),
        ("memref<6?xi8>", "%b", "vector<4xi8>", "{nontemporal = true}"),
        ("memref<2?x5?xf32>", "%i1, %b", "vector<3xf32>", ""),
        ("memref<4xindex>", "%b", "vector<2xindex>", ""),
    ):
        yield Probe(
            f"{buffer} index {type} -> {type} {buffer}",
            f"""%r = vector.load %a[{at}] {attributes} : $a, $c
            vector.store %c, %a[{at}] {attributes} : $a, $c
            %s = memref.cast %a : $a to $a""",
            arrays(b=[1, 0, 2]),
        )
    for buffer, type, window in (
        ("memref<6xi1>", "vector<3xi1>", np.s_[1:4]),
        ("memref<6xi24>", "vector<3xi24>", np.s_[1:4]),
        ("memref<3x4xf64>", "vector<2x3xf64>", np.s_[1:3, 1:4]),
    ):

        def exchange(whole, part, window=window):
            changed = whole.copy()
            changed[window] = part
            return whole[window], changed

        at = ", ".join(["%i1"] * (type.count("x")))
        yield Probe(
            f"{buffer} {type} -> {type} {buffer}",
            f"""%r = vector.load %a[{at}] : $a, $b
            vector.store %b, %a[{at}] : $a, $b
            %s = memref.cast %a : $a to $a""",
            instead=Oracle("MLIR 19 takes the cells for one packed row", exchange),
        )
    for buffer, at in (("memref<6xf64>", "%b"), ("memref<2x6?xf64>", "%i1, %b")):
        yield Probe(
            f"{buffer} index vector<3xi1> vector<3xf64> -> vector<3xf64> {buffer}",
            f"""%r = vector.maskedload %a[{at}], %c, %d : $a, $c, $d into $r
            vector.maskedstore %a[{at}], %c, %d : $a, $c, $d
            %s = memref.cast %a : $a to $a""",
            arrays(b=[1, 0, 3]),
        )


def _transfers():
    for container in ("memref", "tensor"):
        for lanes, mask, attributes, starts in (
            ("3", None, "", [2, 0, 3, 4]),
            ("3", None, "in_bounds = [true]", [1, 0]),
            ("3", "3", "", [2, 0]),
            ("2", None, "permutation_map = affine_map<(i, j) -> (i)>", [2, 0]),
            ("2x3", None, "in_bounds = [true, false]", [1, 0]),
            ("2x3", "2x3", "", [2, 0]),
            ("3x2", None, f"permutation_map = {_TRANSPOSED}", [2, 0, 3]),
            ("3x2", "2x3", f"permutation_map = {_TRANSPOSED}", [1, 0]),
        ):
            array, type = f"{container}<3?x4xf32>", f"vector<{lanes}xf32>"
            row = "%b" if "x" in lanes or "map" in attributes else "%i1"
            signature = f"{array} index f32 {type} vector<{mask or 1}xi1> -> {type} {array}"
            rest = f"{', %e' if mask else ''} {{{attributes}}}"
            write = f"vector.transfer_write %d, %a[{row}, %b]{rest} : $d, $a"
            if container == "memref":
                write += "\n%s = memref.cast %a : $a to $a"
            yield Probe(
                signature,
                f"""%r = vector.transfer_read %a[{row}, %b], %c{rest} : $a, $r
                {"%s = " * (container == "tensor")}{write}""",
                arrays(b=starts),
            )
    yield Probe(
        "memref<3x4xf32> index f32 -> vector<2x3xf32>",
        """%r = vector.transfer_read %a[%i1, %b], %c
        {permutation_map = affine_map<(i, j) -> (0, j)>, in_bounds = [true, false]} : $a, $r""",
        arrays(b=[2, 0]),
    )


def probes():
    for group in (_lanes, _arithmetic, _accesses, _transfers):
        yield from group()
