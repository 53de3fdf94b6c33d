"""The ops of `vector` that xDSL lacks."""

import numpy as np

from tests.differential.mlir_ops.probe import Oracle, Probe
from tests.differential.mlir_ops.probes.composite import newer
from tests.differential.mlir_ops.values import arrays


def _vectors(text):
    """`2x3 i1:4 -> f64` stands for `vector<2x3xf64> vector<4xi1> -> f64`."""

    def type(word):
        element, _, shape = word.rpartition(":")
        return f"vector<{shape}x{element or 'f64'}>" if shape[0].isdigit() else word

    return " ".join(map(type, text.split()))


def _probe(signature, body, *arguments, **options):
    return Probe(_vectors(signature), body, *arguments, **options)


def _lanes():
    window = "offsets = [1, 1], sizes = [2, 1], strides = [1, 1]"
    for signature, op in (
        ("-> i1:2x3", "constant_mask [1, 2] : $r"),
        ("-> index:3", "step : $r"),
        ("f64 f64 -> 3", "from_elements %a, %b, %a : $r"),
        ("3x2x2 -> 2x1x2", f"extract_strided_slice %a {{{window}}} : $a to $r"),
        (
            "2 2x4 -> 2x4",
            "insert_strided_slice %a, %b {offsets = [1, 1], strides = [1]} : $a into $b",
        ),
        ("2x2 2x2 -> 2x4", "interleave %a, %b : $a -> $r"),
        ("2x3 -> 6", "shape_cast %a : $a to $r"),
        ("2x3x2 -> 3x2x2", "transpose %a, [1, 2, 0] : $a to $r"),
    ):
        yield _probe(signature, f"%r = vector.{op}")
    yield _probe("6 -> 3 3", "%r, %s = vector.deinterleave %a : $a -> $r")
    yield _probe(
        "i32 3 -> 3",
        """%x = vector.extractelement %b[%a : i32] : $b
        %none = arith.constant dense<0.0> : vector<f64>
        %one = vector.insertelement %x, %none[] : vector<f64>
        %y = vector.extractelement %one[] : vector<f64>
        %r = vector.insertelement %y, %b[%i1 : index] : $b""",
        arrays(a=[0, 2]),
    )
    yield _probe(
        "3x2x2 -> 2x1x2",
        f"%r = vector.extract_strided_slice %a {window} : $a to $r",
        in_mlir_19=f"%r = vector.extract_strided_slice %a {{{window}}} : $a to $r",
    )
    yield newer(
        _vectors("2 -> 2"),
        """%cell = memref.alloca() alignment = 32 : memref<1x$a>
        %r = scf.execute_region -> $r no_inline {
          vector.store %a, %cell[%i0] : memref<1x$a>, $a
          %v = vector.load %cell[%i0] alignment = 16 : memref<1x$a>, $a
          scf.yield %v : $r
        }""",
        lambda a: a,
    )
    body = "%r, %s, %t, %u = vector.to_elements %a : $a"
    yield newer(_vectors("2x2 -> f64 f64 f64 f64"), body, np.ravel)


def _memory():
    where = "%where = arith.constant dense<[4, 0, 1]> : vector<3xi32>"
    types = "$a, vector<3xi32>, $b, $c"
    for array in ("memref<2x3xf64>", "tensor<2?x3xf64>"):
        body = f"{where}\n%r = vector.gather %a[%i0, %i1] [%where], %b, %c : {types} into $r"
        yield _probe(f"{array} i1:3 3 -> 3", body)
    same = "%r = memref.cast %a : $a to $r"
    signature = "memref<6xf64> i1:3 3 -> memref<6xf64>"
    yield _probe(signature, f"{where}\nvector.scatter %a[%i1] [%where], %b, %c : {types}\n{same}")
    yield _probe(signature, f"vector.compressstore %a[%i1], %b, %c : $a, $b, $c\n{same}")
    body = "%r = vector.expandload %a[%i1], %b, %c : $a, $b, $c into $r"
    yield _probe("memref<6xf64> i1:3 3 -> 3", body)
    yield _probe(
        "2x3 3 -> 2x3",
        """%whole = memref.alloca() : memref<$a>
        memref.store %a, %whole[] : memref<$a>
        %rows = vector.type_cast %whole : memref<$a> to memref<2x$b>
        memref.store %b, %rows[%i1] : memref<2x$b>
        %r = memref.load %whole[] : memref<$a>""",
    )


def _contraction(indices, kinds, kind="add"):
    loops = ", ".join("ijk"[: len(kinds)])
    maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(each)})>" for each in indices.split(","))
    types = ", ".join('"parallel"' if each == "p" else '"reduction"' for each in kinds)
    trait = f"indexing_maps = [{maps}], iterator_types = [{types}], kind = #vector.kind<{kind}>"
    return f"vector.contract {{{trait}}} %a, %b, %c : $a, $b into $c"


def _masked(op, types="$d -> $r"):
    return f"%r = vector.mask %d {{ {op} }} : {types}"


def _reductions():
    exact = {"signed_zeros": False}
    product = _contraction("ik,jk,ij", "ppr")
    yield _probe("2x3 2x3 2x2 -> 2x2", f"%r = {product}", **exact)
    widening = Oracle("MLIR 19 lowers no mixed types", lambda a, b, c: c + a @ b.T)
    for signature in ("f32:2x3 f32:2x3 2x2 -> 2x2", "i8:2x3 i8:2x3 i32:2x2 -> i32:2x2"):
        yield _probe(signature, f"%r = {product}", instead=widening, **exact)
    yield _probe("3 3 f64 -> f64", f"%r = {_contraction('i,i,', 'r')}", **exact)
    yield _probe(
        "2x3 3 2 -> 2",
        f"%r = {_contraction('ij,j,i', 'pr', 'maximumf')}",
        instead=Oracle("MLIR 19 lowers only sums", lambda a, b, c: np.maximum((a * b).max(1), c)),
        **exact,
    )
    yield _probe(
        "2x3 2x3 2x2 i1:2x2x3 -> 2x2",
        _masked(product),
        instead=Oracle(
            "MLIR 19 drops the mask", lambda a, b, c, d: c + (a[:, None] * b * (d != 0)).sum(2)
        ),
        **exact,
    )
    yield _probe("2 3 -> 2x3", "%r = vector.outerproduct %a, %b : $a, $b")
    yield _probe("2 f64 2 -> 2", "%r = vector.outerproduct %a, %b, %c : $a, $b")
    outer = "vector.outerproduct %a, %b, %c {kind = #vector.kind<minnumf>} : $a, $b"
    yield _probe("2 3 2x3 i1:2x3 -> 2x3", _masked(outer), **exact)
    for kind, combine in (("add", np.add), ("mul", np.multiply), ("maxnumf", np.fmax)):
        reduction = f"vector.multi_reduction <{kind}>, %a, %b [0, 2] : $a to $b"

        def reduce(a, b, _=None, mask=1, combine=combine):
            kept = np.where(mask, a, np.nan if combine is np.fmax else combine.identity)
            return combine(combine.reduce(kept, (0, 2)), b)

        oracle = Oracle("it takes a pass of its own", reduce)
        yield _probe("2x3x2 3 -> 3", f"%r = {reduction}", instead=oracle, **exact)
        yield _probe("2x3x2 3 f64 i1:2x3x2 -> 3", _masked(reduction), instead=oracle, **exact)
    for is_inclusive, running in (
        ("true", lambda a, _: np.cumprod(a, 1)),
        ("false", lambda a, b: np.cumprod(np.c_[b, a[:, :-1]], 1)),
    ):
        attributes = f"{{inclusive = {is_inclusive}, reduction_dim = 1 : i64}}"
        yield _probe(
            "2x3 2 -> 2x3 2",
            f"%r, %s = vector.scan <mul>, %a, %b {attributes} : $a, $b",
            instead=Oracle(
                "no pass of MLIR 19 lowers it",
                lambda a, b, running=running: (running(a, b), running(a, b)[:, -1]),
            ),
        )


def _masks():
    def probe(signature, body, function):
        oracle = Oracle("it takes a pass of its own", function)
        return _probe(signature, body, instead=oracle, signed_zeros=False)

    yield probe(
        "3 f64 f64 i1:3 -> f64",
        _masked("vector.reduction <add>, %a, %b : $a into f64"),
        lambda a, b, _, d: b + a[d != 0].sum(),
    )
    yield probe(
        "tensor<4xf64> f64 3 i1:3 -> 3",
        _masked("vector.transfer_read %a[%i1], %b : $a, $r"),
        lambda a, b, _, d: np.where(d, a[1:], b),
    )
    yield probe(
        "tensor<3xf64> f64 3 i1:3 -> tensor<3xf64>",
        _masked("vector.transfer_write %c, %a[%i0] {in_bounds = [true]} : $c, $a"),
        lambda a, _, c, d: np.where(d, c, a),
    )
    yield probe(
        "3 3 3 i1:3 -> 3",
        "%r = vector.mask %d, %b { vector.yield %a : $a } : $d -> $r",
        lambda a, b, _, d: np.where(d, a, b),
    )


def probes():
    for group in (_lanes, _memory, _reductions, _masks):
        yield from group()
