"""The ops that xDSL lacks, but for those of `vector`."""

import math

import numpy as np

from tests.differential.mlir_ops.probe import Oracle, Probe
from tests.differential.mlir_ops.values import arrays, lanewise


def newer(signature, body, function, draw=None, **options):
    """A probe of what MLIR 19 lacks."""
    oracle = Oracle("MLIR 19 lacks it", function)
    return Probe(signature, body, draw or arrays(), instead=oracle, is_newer=True, **options)


def _unlowered(signature, body, function, draw=None, **options):
    oracle = Oracle("no pass of MLIR 19 lowers it", function)
    return Probe(signature, body, draw or arrays(), instead=oracle, **options)


def _is_normal(x):
    return np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).tiny)


def _numbers():
    for type in ("f64", "vector<2xf32>", "tensor<2?xf64>"):
        yield Probe(f"{type} {type} -> {type}", "%r = arith.remf %a, %b : $a", lanewise())
        mask = type.replace("f64", "i1").replace("f32", "i1")
        tests = {"isfinite": np.isfinite, "isinf": np.isinf, "isnan": np.isnan}
        for name, test in (tests | {"isnormal": _is_normal}).items():
            yield newer(f"{type} -> {mask}", f"%r = math.{name} %a : $a", test, lanewise())
    yield newer("f64 -> f64", "%r = math.erfc %a : f64", math.erfc, lanewise())
    for name, function in (("maximumnumf", np.fmax), ("minimumnumf", np.fmin)):
        body = f"%r = arith.{name} %a, %b : f64"
        yield newer("f64 f64 -> f64", body, function, lanewise(), signed_zeros=False)
    yield newer(
        "f64 -> f64 f64",
        "%r, %s = math.sincos %a fastmath<contract> : f64",
        lambda x: (math.sin(x), math.cos(x)),
        lanewise(edges=False),
    )
    yield newer(
        "tensor<3xf64> tensor<3xf64> tensor<3xf64> -> tensor<3xf64>",
        "%r = math.clampf %a to [%b, %c] : $a",
        lambda x, low, high: np.maximum(np.minimum(x, high), low),
    )
    yield newer(
        "f64 -> f64",
        "%r = arith.flush_denormals %a : f64",
        lambda x: np.copysign(0, x) if abs(x) < np.finfo(float).tiny else x,
        lanewise(),
    )
    yield newer(
        "i8 i8 -> i8 i1",
        "%r, %s = arith.subui_extended %a, %b : i8, i1",
        lambda a, b: (a - b, a % 256 < b % 256),
        lanewise(),
    )
    yield newer(
        "complex<f64> i32 -> complex<f64>",
        "%r = complex.powi %a, %b : $a, i32",
        lambda z, n: complex(z) ** int(n),
        lanewise(lambda z, n: abs(n) < 5, edges=False),
        ulps=64,
    )
    for types in ("i8 -> index", "index -> i24", "i64 -> index", "vector<2xi8> -> vector<2xindex>"):
        yield Probe(types, "%r = arith.index_castui %a : $a to $r", lanewise())
    yield Probe(
        "f64 -> f64",
        """%narrow = arith.truncf %a to_nearest_even : f64 to f32
        %r = arith.extf %narrow fastmath<contract> : f32 to f64""",
        lanewise(),
        instead=Oracle("MLIR 19 does not translate the flag", np.float32),
        is_smooth=False,
    )
    yield newer(
        "f32 -> f32",
        """%half = arith.truncf %a : f32 to f16
        %brain = arith.convertf %half : f16 to bf16
        %r = arith.extf %brain : bf16 to f32""",
        lambda a: a,
    )
    yield newer(
        "i8 -> i8",
        """%wide = arith.extui %a nneg : i8 to i32
        %twice = arith.addi %wide, %wide : i32
        %two = arith.constant 2 : i32
        %half = arith.divsi %twice, %two exact : i32
        %r = arith.trunci %half overflow<nsw, nuw> : i32 to i8""",
        lambda a: a,
        lanewise(lambda a: a >= 0),
    )


def _indices():
    draw = arrays(a=[-7, 0, 5, 23], b=[1, 3])
    for op in (
        "max affine_map<(i)[n] -> (i, n * 2, 3)>(%a)[%b]",
        "apply affine_map<(i)[n] -> (i * n + i floordiv n)>(%a)[%b]",
        "min affine_map<(i)[n] -> (i mod n, i ceildiv (n + 1))>(%a)[%b]",
    ):
        yield Probe("index index -> index", f"%r = affine.{op}", draw)
    yield _unlowered(
        "index index tensor<4x3xf64> -> index f64",
        """%at:3 = affine.delinearize_index %a into (%i2, %i4, %b) : index, index, index
        %r = affine.apply affine_map<(i) -> (i)>(%at#0)
        %s = tensor.extract %c[%at#1, %at#2] : $c""",
        lambda a, b, c: (a // (4 * b), c[a // b % 4, a % b]),
        draw,
    )
    yield newer(
        "index index memref<4x3xf64> -> f64 index",
        """%at:3 = affine.delinearize_index %a into (4, %b) : index, index, index
        %r = affine.load %c[%at#1, %at#2] : $c
        %s = affine.linearize_index disjoint [%at#0, %at#2, %at#1] by (9, %b, 4) : index""",
        lambda a, b, c: (c[a // b % 4, a % b], (a // (4 * b) * b + a % b) * 4 + a // b % 4),
        draw,
    )


def _forall():
    yield Probe(
        "tensor<4x3?xf64> tensor<4x3?xf64> -> tensor<4x3?xf64> tensor<4x3?xf64>",
        """%r, %s = scf.forall (%i, %j) = (0, %i1) to (4, %i3) step (2, 1)
            shared_outs(%x = %a, %y = %b) -> ($a, $b) {
          %old = tensor.extract_slice %x[%i, %j] [2, 1] [1, 1] : $a to tensor<2xf64>
          %new = arith.mulf %old, %old : tensor<2xf64>
          scf.forall.in_parallel {
            tensor.parallel_insert_slice %new into %x[%i, %j] [2, 1] [1, 1] : tensor<2xf64> into $a
            tensor.parallel_insert_slice %old into %y[%i, %j] [2, 1] [1, 1] : tensor<2xf64> into $a
          }
        } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}""",
        instead=Oracle(
            "MLIR 19 overwrites the old slice too early",
            lambda a, b: (np.c_[a[:, :1], a[:, 1:] ** 2], np.c_[b[:, :1], a[:, 1:]]),
        ),
    )
    yield Probe(
        "memref<3xf64> -> memref<3xf64>",
        """scf.forall (%i) in (%i3) {
          %x = memref.load %a[%i] : $a
          %y = math.sin %x : f64
          memref.store %y, %a[%i] : $a
        }
        %r = memref.cast %a : $a to $r""",
    )


def _put(source, dest, indices):
    result = dest.copy()
    result[indices[:, 1] % 2, :, indices[:, 0] % 2] = source
    return result


def _tensors():
    yield Probe("tensor<2x3xf64> -> index", "%r = tensor.rank %a : $a")
    yield Probe(
        "tensor<3xf64> -> tensor<2?x3xf64>",
        """%r = tensor.generate %i2 {
        ^bb0(%i: index, %j: index):
          %x = tensor.extract %a[%i] : $a
          %y = tensor.extract %a[%j] : $a
          %z = arith.mulf %x, %y : f64
          tensor.yield %z : f64
        } : $r""",
    )
    yield _unlowered(
        "tensor<2xi64> -> tensor<2?xf64>",
        "%r = tensor.bitcast %a : $a to $r",
        lambda a: abs(a).view(float),
        lanewise(lambda a: 0 <= a < 2**62),
    )
    where = "%where = arith.constant dense<[[1, 0], [0, 0], [1, 1]]> : tensor<3x2xi32>"
    rows = np.array([[1, 0], [0, 0], [1, 1]])
    for slices, shape in (("3x3?", (3, 3)), ("3x1x3?x1", (3, 1, 3, 1))):
        yield _unlowered(
            f"tensor<2x3?x2xf64> -> tensor<{slices}xf64>",
            f"""{where}
            %r = tensor.gather %a[%where] gather_dims([0, 2]) : ($a, tensor<3x2xi32>) -> $r""",
            lambda a, shape=shape: a[rows[:, 0], :, rows[:, 1]].reshape(shape),
        )
    yield _unlowered(
        "tensor<3x3xf64> tensor<2x3x2xf64> -> tensor<2x3x2xf64>",
        f"""{where}
        %r = tensor.scatter %a into %b[%where] scatter_dims([0, 2]) unique
          : ($a, $b, tensor<3x2xi32>) -> $r""",
        lambda a, b: _put(a, b, rows[:, ::-1]),
    )
    for container, body in (
        ("tensor", "%r = linalg.softmax dimension(0) ins(%a : $a) outs(%b : $b) -> $r"),
        (
            "memref",
            """linalg.softmax dimension(0) ins(%a : $a) outs(%b : $b)
            %r = memref.cast %b : $b to $r""",
        ),
    ):
        type = f"{container}<3?x2xf64>"
        yield _unlowered(
            f"{type} {type} -> {type}", body, lambda a, _: np.exp(a) / np.exp(a).sum(0), ulps=8
        )


def _packed(plain, padding):
    padded = np.pad(plain, [(0, 1), (0, 0), (0, -plain.shape[2] % 3)], constant_values=padding)
    return padded.reshape(2, 2, 2, 2, 3).transpose(2, 3, 0, 4, 1)


def _unpacked(packed, plain):
    return packed.transpose(2, 4, 0, 1, 3).reshape(4, 2, 6)[:3, :, : plain.shape[2]]


def _packing():
    layout = "outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] inner_tiles"
    for dialect, make in (("tensor", _unlowered), ("linalg", newer)):
        for plain, packed, tiles in (
            ("tensor<3x2x6xf64>", "tensor<2x2x2x3x2xf64>", "[3, 2]"),
            ("tensor<3?x2?x4xf64>", "tensor<2?x2?x2?x3?x2xf64>", "[%i3, 2]"),
        ):
            rest = f"{layout} = {tiles} into %b : $a -> $r"
            yield make(
                f"{plain} {packed} f64 -> {packed}",
                f"%r = {dialect}.pack %a padding_value(%c : f64) {rest}",
                lambda a, _, c: _packed(a, c),
            )
            yield make(
                f"{packed} {plain} -> {plain}", f"%r = {dialect}.unpack %a {rest}", _unpacked
            )


def _buffers():
    strided = "memref<2x?xf64, strided<[?, ?], offset: ?>>"
    back = f"""%r = bufferization.to_tensor %m restrict : {strided}"""
    yield Probe(
        "tensor<2x3?xf64> -> tensor<2x3?xf64>",
        f"%m = bufferization.to_memref %a : {strided}\n{back}",
    )
    yield newer(
        "tensor<2x3?xf64> -> tensor<2x3?xf64>",
        f"%m = bufferization.to_buffer %a read_only : $a to {strided}\n{back} to $r",
        lambda a: a,
    )
    yield _unlowered(
        "tensor<2xf64> memref<4xf64> -> memref<4xf64>",
        """%odd = memref.subview %b[1] [2] [2] : $b to memref<2xf64, strided<[2], offset: 1>>
        bufferization.materialize_in_destination %a in writable %odd
          : ($a, memref<2xf64, strided<[2], offset: 1>>) -> ()
        bufferization.dealloc_tensor %a : $a
        %r = memref.cast %b : $b to $r""",
        lambda a, b: [b[0], a[0], b[2], a[1]],
    )
    yield _unlowered(
        "i1 f64 -> i1 f64",
        """%true = arith.constant true
        %x = memref.alloc() : memref<f64>
        %y = memref.alloc() : memref<f64>
        memref.store %b, %x[] : memref<f64>
        memref.store %b, %y[] : memref<f64>
        %one = arith.select %a, %x, %y : memref<f64>
        %r = bufferization.dealloc (%x, %y, %x : memref<f64>, memref<f64>, memref<f64>)
          if (%true, %true, %true) retain (%one : memref<f64>)
        %s = memref.load %one[] : memref<f64>
        bufferization.dealloc (%one : memref<f64>) if (%r)""",
        lambda _, b: (True, b),
    )
    yield _unlowered(
        "memref<2xf64> -> f64",
        """%old = memref.alloc() : $a
        memref.copy %a, %old : $a to $a
        %new = memref.realloc %old(%i5) {alignment = 64} : $a to memref<?xf64>
        memref.prefetch %new[%i1], read, locality<3>, data : memref<?xf64>
        affine.prefetch %new[%i1 + 1], write, locality<0>, instr : memref<?xf64>
        %r = memref.load %new[%i1] : memref<?xf64>
        memref.dealloc %new : memref<?xf64>""",
        lambda a: a[1],
    )
    yield Probe(
        "memref<2xf64> f64 -> f64 memref<2xf64>",
        """%r = memref.generic_atomic_rmw %a[%i1] : $a {
        ^bb0(%old: f64):
          %new = arith.mulf %old, %b : f64
          memref.atomic_yield %new : f64
        }
        %s = memref.cast %a : $a to $s""",
        instead=Oracle("MLIR 19 exchanges no floats", lambda a, b: (a[1], [a[0], a[1] * b])),
    )
    yield newer(
        "memref<2xf64> memref<f64> -> memref<2xf64> memref<f64>",
        "%r, %s = memref.distinct_objects %a, %b : $a, $b",
        lambda a, b: (a, b),
    )
    yield Probe(
        "memref<2x3xf64> -> memref<3x2?xf64>",
        """%shape = memref.alloca() : memref<2xindex>
        memref.store %i3, %shape[%i0] : memref<2xindex>
        memref.store %i2, %shape[%i1] : memref<2xindex>
        %r = memref.reshape %a(%shape) : ($a, memref<2xindex>) -> $r""",
    )
    turned = "memref<?x4x2xf64, strided<[4, 1, ?]>>"
    yield Probe(
        "memref<2x3?x4xf64> -> f64",
        f"""%turned = memref.transpose %a (i, j, k) -> (j, k, i) : $a to {turned}
        %r = memref.load %turned[%i2, %i3, %i1] : {turned}""",
    )
    yield _unlowered(
        "tensor<2xf64> -> tensor<2xf64>",
        """%weights = ml_program.global_load_const @$own.weights : $a
        %scaled = arith.mulf %a, %weights : $a
        ml_program.global_store @$own.state = %scaled : $a
        %r = ml_program.global_load @$own.state : $a""",
        lambda a: a * [2, 3],
        declarations="""
        ml_program.global private @$own.weights(dense<[2.0, 3.0]> : $a) : $a
        ml_program.global private mutable @$own.state : $a
        ml_program.global private mutable @$own.seed(dense<0> : tensor<i64>) : tensor<i64>""",
    )


def _scattered(updates, whole):
    result = whole.copy()
    for row, update in zip((2, 0, 2), updates):
        result[row] = update - 2 * result[row]
    return result


def _attention(query, key, value, mask, scale):
    weights = np.exp(query @ key.swapaxes(1, 2) * scale + mask)
    return weights / np.maximum(weights.sum(2, keepdims=True), 1e-300) @ value


def _torch():
    pair = "^bb0(%x: f64, %y: f64):"
    step = f"""{{ {pair}
      %twice = arith.addf %y, %y : f64
      %z = arith.subf %x, %twice : f64
      tm_tensor.yield %z : f64 }}"""
    scan = "%r, %s = tm_tensor.scan dimension(0) inclusive({}) ins(%a : $a) outs(%a, %b : $a, $b)"
    for is_inclusive, running in (
        ("true", lambda a, _: 2 * a[0] - 2 * np.cumsum(a, 0) + a[0]),
        ("false", lambda a, b: b - 2 * (np.cumsum(a, 0) - a)),
    ):
        yield newer(
            "tensor<3?x2xf64> tensor<2xf64> -> tensor<3?x2xf64> tensor<2xf64>",
            f"{scan.format(is_inclusive)} {step} -> $r, $s",
            lambda a, b, running=running: (running(a, b), running(a, b)[-1]),
            signed_zeros=False,
        )
    yield newer(
        "tensor<3x2xf64> tensor<4x2xf64> -> tensor<4x2xf64>",
        f"""%rows = arith.constant dense<[[2], [0], [2]]> : tensor<3x1xi32>
        %r = tm_tensor.scatter {{dimension_map = array<i64: 0>}} unique_indices(false)
          ins(%a, %rows : $a, tensor<3x1xi32>) outs(%b : $b) {step} -> $r""",
        _scattered,
    )
    yield newer(
        "tensor<2x7?xf64> tensor<2x7?xi64> -> tensor<2x7?xf64> tensor<2x7?xi64>",
        """%r, %s = tm_tensor.sort dimension(1) outs(%a, %b : $a, $b) {
        ^bb0(%x: f64, %y: f64, %m: i64, %n: i64):
          %stays = arith.cmpf oge, %x, %y : f64
          tm_tensor.yield %stays : i1
        } -> $r, $s""",
        lambda *all: [np.take_along_axis(x, np.argsort(-all[0], stable=True), 1) for x in all],
    )
    yield newer(
        "tensor<6xf64> -> tensor<3xf64> tensor<3xi32>",
        f"""%worst = arith.constant dense<0xFFF0000000000000> : $r
        %none = arith.constant dense<2147483647> : $s
        %r, %s = tm_tensor.topk dimension(0) ins(%a : $a) outs(%worst, %none : $r, $s) {{ {pair}
          %wins = arith.cmpf ogt, %x, %y : f64
          tm_tensor.yield %wins : i1
        }} -> $r, $s""",
        lambda a: (-np.sort(-a)[:3], np.argsort(-a, stable=True)[:3]),
        signed_zeros=False,
    )
    arrays_in = "tensor<2x2x4xf64> tensor<2x3?x4xf64> tensor<2x3?x1xf64> tensor<2x2x1xf64>"
    for mask, attributes, function in (
        ("i1", "", lambda q, k, v, _, m: _attention(q, k, v, np.where(m, 0, -np.inf), 0.5)),
        ("f64", "{scale = 0.25 : f64}", lambda q, k, v, _, m: _attention(q, k, v, m, 0.25)),
    ):
        yield newer(
            f"{arrays_in} tensor<2x2x3?x{mask}> -> tensor<2x2x1xf64>",
            f"""%r = tm_tensor.attention {attributes}
              ins(%a, %b, %c, %e : $a, $b, $c, $e) outs(%d : $d) -> $r""",
            function,
            ulps=1000,
        )


def _butterflies(re, im):
    first, second = (re + 1j * im).reshape(2, 2, 2).swapaxes(0, 1)
    turned = second * [1, -1j]
    whole = np.stack([first + turned, first - turned], 1).ravel()
    return whole.real, whole.imag


def _iree():
    def body(op, type="f64"):
        return f"{{ ^bb0(%x: f64, %y: f64): %z = {op} : f64 iree_linalg_ext.yield %z : {type} }}"

    yield newer(
        "tensor<4xf64> tensor<f64> -> tensor<4xf64> tensor<f64>",
        f"""%r, %s = iree_linalg_ext.scan dimension(0) inclusive(true) ins(%a : $a)
          outs(%a, %b : $a, $b) {body("arith.mulf %x, %y")} -> $r, $s""",
        lambda a, _: (np.cumprod(a), np.prod(a)),
    )
    yield newer(
        "tensor<1x2x3xf64> tensor<2x3xf64> -> tensor<2x3xf64>",
        f"""%rows = arith.constant dense<1> : tensor<1x2xi32>
        %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)
          ins(%a, %rows : $a, tensor<1x2xi32>) outs(%b : $b) {body("arith.addf %x, %y")} -> $r""",
        lambda a, b: [b[0], b[1] + a[0].sum(0)],
        signed_zeros=False,
    )
    yield newer(
        "tensor<5xf64> tensor<5xf64> -> tensor<5xf64>",
        f"""%r = iree_linalg_ext.sort dimension(0) is_stable(true) ins(%a : $a) outs(%b : $b)
          {body("arith.cmpf olt, %x, %y", "i1")} -> $r""",
        lambda a, _: np.sort(a),
    )
    yield newer(
        "tensor<8xf64> tensor<8xf64> -> tensor<8xf64> tensor<8xf64>",
        """%re = arith.constant dense<[1.0, 0.0]> : tensor<2xf32>
        %im = arith.constant dense<[0.0, -1.0]> : tensor<2xf32>
        %r, %s = iree_linalg_ext.fft ins(%i2, %re, %im : index, tensor<2xf32>, tensor<2xf32>)
          outs(%a, %b : $a, $b) : $r, $s""",
        _butterflies,
        signed_zeros=False,
    )


def probes():
    for group in (_numbers, _indices, _forall, _tensors, _packing, _buffers, _torch, _iree):
        yield from group()
