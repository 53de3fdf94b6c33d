"""`memref` and `bufferization`."""

import numpy as np

from silad.mlir_dialects.facts.kinds import NUMBERED_KINDS
from tests.differential.mlir_ops.probe import Oracle, Probe
from tests.differential.mlir_ops.values import arrays

_EDGES = arrays(edges=True)
_SAME = "memref.cast %a : $a to $a"


def _cells():
    for type in ("i1", "i24", "index", "f32", "complex<f64>"):
        flag = "{nontemporal = true}" if type == "f32" else ""
        yield Probe(
            f"memref<2x3?x{type}> index {type} -> {type} memref<2x3?x{type}>",
            f"""%r = memref.load %a[%i1, %b] {flag} : $a
            memref.store %c, %a[%i0, %b] {flag} : $a
            %s = {_SAME}""",
            arrays(b=[2, 0]),
        )
    for kind in NUMBERED_KINDS:
        if kind == "xori":
            continue
        types = ("f32", "f64") if kind.endswith("f") else ("i64", "i8")
        for type in ("f64", "i16") if kind == "assign" else types:
            yield Probe(
                f"memref<2x{type}> {type} -> {type} memref<2x{type}>",
                f"%r = memref.atomic_rmw {kind} %b, %a[%i1] : ($b, $a) -> $b\n%s = {_SAME}",
                _EDGES,
                signed_zeros="num" not in kind,
                instead=_UPDATES.get(kind),
            )
    yield Probe(
        "memref<2xi8> i8 -> i8 memref<2xi8>",
        f"%r = memref.atomic_rmw xori %b, %a[%i1] : ($b, $a) -> $b\n%s = {_SAME}",
        in_mlir_19=f"""%r = memref.load %a[%i1] : $a
        %new = arith.xori %r, %b : i8
        memref.store %new, %a[%i1] : $a
        %s = {_SAME}""",
    )


def _updating(function):
    def update(cells, value):
        return cells[1], [cells[0], function(cells[1], value)]

    return Oracle("MLIR 19 has no lowering, or one that treats NaN otherwise than `arith`", update)


def _ordered(pick):
    """With NaN above all else, and the negative zero below the positive."""
    return lambda x, y: x + y if np.isnan([x, y]).any() else pick(x, y, key=_with_sign)


def _with_sign(x):
    return x, np.copysign(1, x)


_UPDATES = {
    "mulf": _updating(np.multiply),
    "muli": _updating(np.multiply),
    "maximumf": _updating(_ordered(max)),
    "minimumf": _updating(_ordered(min)),
    "maxnumf": _updating(np.fmax),
    "minnumf": _updating(np.fmin),
}


def _remainder(buffer, type, alignment):
    return f"""%address = memref.extract_aligned_pointer_as_index {buffer} : {type} -> index
    %r = arith.remui %address, %i{alignment} : index"""


def _allocations():
    for alignment in (32, 256, 8192):
        for op, sizes, type in (
            ("alloc", "%a", "memref<?xf64>"),
            ("alloca", "%a", "memref<?xi8>"),
            ("alloca", "", "memref<3xf32>"),
        ):
            yield Probe(
                "index -> index",
                f"""%m = memref.{op}({sizes}) {{alignment = {alignment}}} : {type}
                {_remainder("%m", type, alignment)}
                {f"memref.dealloc %m : {type}" if op == "alloc" else ""}""",
                arrays(a=[5, 1, 500]),
            )
        for constant in ("constant", ""):
            yield Probe(
                "-> index f32",
                f"""%m = memref.get_global @$own.g : memref<2xf32>
                {_remainder("%m", "memref<2xf32>", alignment)}
                %s = memref.load %m[%i1] : memref<2xf32>""",
                declarations=f"""memref.global "private" {constant} @$own.g : memref<2xf32>
                = dense<[1.5, 2.5]> {{alignment = {alignment}}}""",
                instead=Oracle("a JIT does not align data beyond a page", lambda: (0, 2.5)),
            )
    for type, value in (
        ("memref<3xi1>", "[true, false, true]"),
        ("memref<2x2xi24>", "[[1, -2], [3, -4]]"),
        ("memref<3xindex>", "-7"),
        ("memref<f64>", "0xFFF0000000000000"),
        ("memref<2xcomplex<f32>>", "[(1.0, 2.0), (-0.0, 4.0)]"),
    ):
        yield Probe(
            f"-> {type}",
            "%r = memref.get_global @$own.g : $r",
            declarations=f"memref.global constant @$own.g : $r = dense<{value}>",
        )
    yield Probe(
        "vector<3xf32> -> vector<3xf32>",
        """%m = memref.get_global @$own.g : memref<2x$a>
        memref.store %a, %m[%i1] : memref<2x$a>
        %again = memref.get_global @$own.g : memref<2x$a>
        %r = memref.load %again[%i1] : memref<2x$a>""",
        declarations='memref.global "private" @$own.g : memref<2x$a> = uninitialized',
    )
    yield Probe(
        "f64 -> f64",
        """%r = memref.alloca_scope -> (f64) {
          %m = memref.alloca() : memref<f64>
          memref.store %a, %m[] : memref<f64>
          %x = memref.load %m[] : memref<f64>
          memref.alloca_scope.return %x : f64
        }""",
    )
    yield Probe(
        "memref<2xf64> -> memref<2xf64>",
        """%cell = memref.alloca() : memref<2x$a>
        memref.store %a, %cell[%i1] : memref<2x$a>
        %r = memref.load %cell[%i1] : memref<2x$a>""",
    )
    yield Probe(
        "memref<2x3?xf32> index -> index index",
        "%r = memref.dim %a, %b : $a\n%s = memref.rank %a : $a",
        arrays(b=[1, 0]),
    )


def _viewed(source, result, view, type, **choices):
    """The contents of a view, and what is left of the source after writing through it."""
    return Probe(
        f"{source} index {result} -> {result} {source}",
        f"""%view = {view} {type}
        %r = memref.alloca() : $r
        memref.copy %view, %r : {type} to $r
        memref.copy %c, %view : $c to {type}
        %s = {_SAME}""",
        arrays(**choices),
    )


def _views():
    for result, window, type in (
        ("2x2", "[1, 1] [2, 2] [1, 2]", "2x2xf64, strided<[4, 2], offset: 5>"),
        ("2x2", "[%b, 0] [2, %i2] [1, %i3]", "2x?xf64, strided<[4, ?], offset: ?>"),
        ("3", "[0, %b] [3, 1] [1, 1]", "3xf64, strided<[4], offset: ?>"),
        ("4", "[%b, 0] [1, 4] [1, 1]", "4xf64, strided<[1], offset: ?>"),
        ("2x1", "[1, %b] [2, 1] [1, 1]", "2x1xf64, strided<[4, 1], offset: ?>"),
        ("3x2", "[2, 3] [3, 2] [-1, -2]", "3x2xf64, strided<[-4, -2], offset: 11>"),
    ):
        view = f"memref.subview %a{window} : $a to"
        result = f"memref<{result}xf64>"
        yield _viewed("memref<3x4xf64>", result, view, f"memref<{type}>", b=[1, 0])
    for source, result, view, type in (
        ("2x3", "2x3", "cast %a", "?x?xf32, strided<[?, 1], offset: ?>"),
        ("2?x3", "2x3", "cast %a", "2x3xf32"),
        ("2x3", "2x3", "memory_space_cast %a", "2x3xf32"),
        ("2x3?x2", "6x2", "collapse_shape %a [[0, 1], [2]]", "?x2xf32"),
        ("1x1", "", "collapse_shape %a []", "f32"),
    ):
        result = f"memref<{result}{'x' * bool(result)}f32>"
        view = f"memref.{view} : $a {'into' if 'shape' in view else 'to'}"
        yield _viewed(f"memref<{source}xf32>", result, view, f"memref<{type}>", b=[0])
    for source, shape, type in (("6", "2, 3", "2x3"), ("6?", "%b, 3", "?x3")):
        view = f"memref.expand_shape %a [[0, 1]] output_shape [{shape}] : $a into"
        yield _viewed(f"memref<{source}xi8>", "memref<2x3xi8>", view, f"memref<{type}xi8>", b=[2])
    for layout, type in (
        ("offset: [1], sizes: [2, 2], strides: [1, 3]", "2x2xi8, strided<[1, 3], offset: 1>"),
        ("offset: [%b], sizes: [%i2, 2], strides: [%i4, 1]", "?x2xi8, strided<[?, 1], offset: ?>"),
    ):
        view = f"memref.reinterpret_cast %a to {layout} : $a to"
        yield _viewed("memref<9xi8>", "memref<2x2xi8>", view, f"memref<{type}>", b=[2, 0])
    strided = "memref<2x2xf64, strided<[4, 2], offset: ?>>"
    yield Probe(
        "memref<3x4xf64> index -> f64 index index index index index",
        f"""%view = memref.subview %a[%b, 1] [2, 2] [1, 2] : $a to {strided}
        %base, %s, %t, %u, %v, %w = memref.extract_strided_metadata %view
          : {strided} -> memref<f64>, index, index, index, index, index
        %r = memref.load %base[] : memref<f64>""",
        arrays(b=[1, 0]),
    )
    yield Probe(
        "memref<2xf64> -> memref<2xf64>",
        "%r = memref.assume_alignment %a, 8 : $a",
        in_mlir_19=f"memref.assume_alignment %a, 8 : $a\n%r = {_SAME}",
    )


def _layouts():
    """The bytes of a cell, and the distance to the next."""
    for element, size in (
        ("i16", 2),
        ("i64", 8),
        ("vector<3xi8>", 4),
        ("vector<3xi32>", 16),
        ("vector<5xi16>", 16),
        ("vector<8xi1>", 1),
        ("vector<6xi4>", 4),
        ("vector<2xi24>", 8),
        ("vector<2x3xi8>", 8),
        ("vector<3x3xi16>", 24),
        ("vector<3x2xi8>", 6),
        ("vector<2x8xi1>", 2),
    ):
        cells, bytes = f"memref<?x{element}>", f"memref<{3 * size}xi8>"
        yield Probe(
            f"{bytes} {element} -> {element} {bytes}",
            f"""%s = memref.alloca() {{alignment = 32}} : $a
            memref.copy %a, %s : $a to $a
            %cells = memref.view %s[%i{size}][%i2] : $a to {cells}
            %r = memref.load %cells[%i1] : {cells}
            memref.store %b, %cells[%i0] : {cells}""",
            _EDGES,
        )
    for element, size in (("i1", 1), ("i24", 4), ("i40", 8)):
        yield Probe(
            f"{element} -> i8",
            f"""%bytes = memref.alloca() {{alignment = 8}} : memref<16xi8>
            %cells = memref.view %bytes[%i0][] : memref<16xi8> to memref<2x$a>
            memref.store %a, %cells[%i1] : memref<2x$a>
            %byte = memref.load %bytes[%i{size}] : memref<16xi8>
            %low = arith.constant 1 : i8
            %r = arith.andi %byte, %low : i8""",
        )


def _bufferization():
    tensor, buffer = "tensor<2?x2xf32>", "memref<2?x2xf32>"
    for flags in ("restrict", "restrict writable"):
        yield Probe(
            f"{buffer} -> {tensor}",
            f"%r = bufferization.to_tensor %a {flags} : $a to $r",
            in_mlir_19=f"%r = bufferization.to_tensor %a {flags} : $a",
        )
    yield Probe(f"{tensor} -> {tensor}", "%r = bufferization.alloc_tensor() copy(%a) : $a")
    yield Probe(
        f"f32 -> {tensor}",
        """%new = bufferization.alloc_tensor(%i2) : $r
        %r = linalg.fill ins(%a : f32) outs(%new : $r) -> $r""",
    )
    yield Probe(
        f"{buffer} f32 -> f32",
        """%copy = bufferization.clone %a : $a to $a
        memref.store %b, %a[%i1, %i1] : $a
        %r = memref.load %copy[%i1, %i1] : $a
        memref.dealloc %copy : $a""",
    )
    yield Probe(
        f"{tensor} {tensor} -> {tensor}",
        "%r = bufferization.materialize_in_destination %a in %b : ($a, $b) -> $r",
    )
    yield Probe(
        f"{buffer} {tensor} -> {buffer}",
        f"""bufferization.materialize_in_destination %b in restrict writable %a : ($b, $a) -> ()
        %r = {_SAME}""",
    )


def probes():
    for group in (_cells, _allocations, _views, _layouts, _bufferization):
        yield from group()
