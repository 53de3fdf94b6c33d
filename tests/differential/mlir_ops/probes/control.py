"""`affine`, `scf`, `cf`, `func` and `ub`."""

from tests.differential.mlir_ops.probe import Probe
from tests.differential.mlir_ops.values import arrays

_INDICES = arrays(a=[-7, 5, -4, -1, 0, 1, 8], b=[3, -3, 0, 4])
_MIX = """%tripled = arith.muli %so_far, %i3 : index
%next = arith.addi %tripled, %i : index"""
"""Tells which iterations ran, and in which order."""


def _affine_maps():
    for expression in (
        "i * 3 - n + 2",
        "-i - (n - 1)",
        "i mod 4",
        "i floordiv 4",
        "i ceildiv 4",
        "(i * 2 + n) mod 3 * 2",
        "-i floordiv 3",
        "i - n floordiv 2 * 2",
        "i + -7 mod 3 + -7 floordiv 2 + -7 ceildiv 2",
    ):
        body = f"%r = affine.apply affine_map<(i)[n] -> ({expression})>(%a)[%b]"
        yield Probe("index index -> index", body, _INDICES)
    body = "%r = affine.min affine_map<(i)[n] -> (i, n + 1, 3)>(%a)[%b]"
    yield Probe("index index -> index", body, _INDICES)
    for constraints in ("i - n >= 0", "i >= -1, n - 3 == 0", "i <= n", "i mod 2 == 0", ""):
        yield Probe(
            "index index -> index",
            f"""%r = affine.if affine_set<(i)[n] : ({constraints})>(%a)[%b] -> index {{
              affine.yield %i1 : index
            }} else {{
              affine.yield %i2 : index
            }}""",
            _INDICES,
        )
    yield Probe(
        "memref<3x6xf32> index f32 vector<2xf32> -> f32 vector<2xf32> memref<3x6xf32>",
        """%r = affine.load %a[%b floordiv 2, symbol(%b) + 1] : $a
        affine.if affine_set<(i) : (i - 1 >= 0)>(%b) {
          affine.store %c, %a[2, %b * 2 mod 3] : $a
        }
        %s = affine.vector_load %a[%b, 4 - %b] : $a, $d
        affine.vector_store %d, %a[0, symbol(%b)] : $a, $d
        %t = memref.cast %a : $a to $a""",
        arrays(b=[2, 0, 1]),
    )


def _reduction(kind, element, **options):
    return Probe(
        f"memref<4x{element}> index -> {element}",
        f"""%r = affine.parallel (%i) = (1) to (symbol(%b)) reduce ("{kind}") -> ($r) {{
          %x = memref.load %a[%i] : $a
          affine.yield %x : $r
        }}""",
        arrays(b=[4, 0, 2]),
        **options,
    )


def _affine_loops():
    for bounds in (
        "-3 to 4 step 3",
        "%a to %b",
        "affine_map<(i) -> (i - 2)>(%a) to affine_map<()[n] -> (n * 2)>()[%b] step 2",
        "max affine_map<(i)[n] -> (i, -n)>(%a)[%b] to min affine_map<()[n] -> (n + 4, 6)>()[%b]",
    ):
        yield Probe(
            "index index -> index",
            f"""%r = affine.for %i = {bounds} iter_args(%so_far = %i1) -> (index) {{
              {_MIX}
              affine.yield %next : index
            }}""",
            _INDICES,
        )
    for kind in "addf mulf maximumf minimumf addi muli andi ori".split():
        yield _reduction(kind, "f32" if kind.endswith("f") else "i8")
    for kind, combiner, neutral, element in (
        ("maxnumf", "maxnumf", "0x7FC00000", "f32"),
        ("minnumf", "minnumf", "0x7FC00000", "f32"),
        ("maxs", "maxsi", -128, "i8"),
        ("mins", "minsi", 127, "i8"),
        ("maxu", "maxui", 0, "i8"),
        ("minu", "minui", 255, "i8"),
        ("xori", "xori", 0, "i8"),
    ):
        loop = f"""%none = arith.constant {neutral} : $r
        %r = affine.for %i = 1 to %b iter_args(%so_far = %none) -> ($r) {{
          %x = memref.load %a[%i] : $a
          %next = arith.{combiner} %so_far, %x : $r
          affine.yield %next : $r
        }}"""
        yield _reduction(kind, element, in_mlir_19=loop)
    yield Probe(
        "memref<4x6xindex> index -> memref<4x6xindex>",
        """affine.parallel (%i, %j) = (max(%b - 2, 0), 1) to (4, min(6, symbol(%b) + 2))
            step (1, 2) {
          affine.store %j, %a[%i, %j] : $a
        }
        %r = memref.cast %a : $a to $a""",
        arrays(b=[3, 0, 5]),
    )


def _structured():
    yield Probe(
        "index index index -> index",
        f"""%r = scf.for %i = %a to %b step %c iter_args(%so_far = %i1) -> (index) {{
          {_MIX}
          scf.yield %next : index
        }}""",
        arrays(a=[-7, 0, 5], b=[9, -3, 5], c=[3, 1, 100]),
    )
    yield Probe(
        "i8 i8 i8 -> index",
        f"""%r = scf.for %k = %a to %b step %c iter_args(%so_far = %i1) -> (index) : i8 {{
          %i = arith.index_cast %k : i8 to index
          {_MIX}
          scf.yield %next : index
        }}""",
        arrays(a=[-128, 0, 100], b=[120, -100], c=[7, 1]),
    )
    yield Probe(
        "i8 i8 i8 -> index",
        f"""%r = scf.for unsigned %k = %a to %b step %c iter_args(%so_far = %i1) -> (index) : i8 {{
          %i = arith.index_cast %k : i8 to index
          {_MIX}
          scf.yield %next : index
        }}""",
        arrays(a=[100, 0, -100], b=[-20, 120], c=[7, 1]),
        in_mlir_19=f"""%from = arith.extui %a : i8 to i32
        %to = arith.extui %b : i8 to i32
        %step = arith.extui %c : i8 to i32
        %r = scf.for %wide = %from to %to step %step iter_args(%so_far = %i1) -> (index) : i32 {{
          %k = arith.trunci %wide : i32 to i8
          %i = arith.index_cast %k : i8 to index
          {_MIX}
          scf.yield %next : index
        }}""",
    )
    for type in ("f64", "tensor<2?xf32>", "memref<2xi8>", "vector<2x2xf32>", "complex<f32>"):
        signature = f"index {type} {type} -> {type} {type}"
        for body in (
            """%r, %s = scf.for %i = %i0 to %a step %i1 iter_args(%x = %b, %y = %c) -> ($b, $b) {
              scf.yield %y, %x : $b, $b
            }""",
            """%odd = arith.index_cast %a : index to i1
            %r, %s = scf.if %odd -> ($b, $b) {
              scf.yield %b, %b : $b, $b
            } else {
              scf.yield %c, %b : $b, $b
            }""",
            """%s, %r, %n = scf.while (%i = %i0, %x = %b, %y = %c)
                : (index, $b, $b) -> ($b, $b, index) {
              %more = arith.cmpi slt, %i, %a : index
              scf.condition(%more) %y, %x, %i : $b, $b, index
            } do {
            ^bb0(%x: $b, %y: $b, %i: index):
              %next = arith.addi %i, %i1 : index
              scf.yield %next, %x, %y : index, $b, $b
            }""",
            """%r, %s = scf.index_switch %a -> $b, $b
            case 3 { scf.yield %b, %c : $b, $b }
            case -1 { scf.yield %c, %c : $b, $b }
            default { scf.yield %c, %b : $b, $b }""",
        ):
            yield Probe(signature, body, arrays(a=[3, -1, 0, 2]))
    yield Probe(
        "i1 f64 f64 -> f64",
        """%r = scf.execute_region -> f64 {
          cf.cond_br %a, ^other, ^end(%c : f64)
        ^other:
          cf.br ^end(%b : f64)
        ^end(%x: f64):
          scf.yield %x : f64
        }""",
    )
    yield Probe(
        "memref<3x4xi8> index i8 -> i8 i8",
        """%r, %s = scf.parallel (%i, %j) = (%i0, %b) to (%i3, %i4) step (%i2, %i1)
            init (%c, %c) -> (i8, i8) {
          %x = memref.load %a[%i, %j] : $a
          scf.reduce(%x, %x : i8, i8) {
          ^bb0(%p: i8, %q: i8):
            %sum = arith.addi %p, %q : i8
            scf.reduce.return %sum : i8
          }, {
          ^bb0(%p: i8, %q: i8):
            %most = arith.maxui %p, %q : i8
            scf.reduce.return %most : i8
          }
        }""",
        arrays(b=[1, 0, 4]),
    )
    yield Probe(
        "memref<4xindex> -> memref<4xindex>",
        """scf.parallel (%i) = (%i1) to (%i4) step (%i2) { memref.store %i, %a[%i] : $a }
        %r = memref.cast %a : $a to $a""",
    )


def _unstructured():
    for type, last in (("i8", -128), ("i32", 2**31 - 1), ("i64", 2**40)):
        yield Probe(
            f"{type} f32 f32 -> f32",
            f"""cf.switch %a : $a, [default: ^end(%b : f32), -1: ^end(%c : f32), {last}: ^negate]
            ^negate:
              %n = arith.negf %b : f32
              cf.br ^end(%n : f32)
            ^end(%r: f32):""",
            arrays(a=[-1, 0, last, 1]),
        )
    yield Probe(
        "i1 f64 f64 -> f64 f64",
        """cf.cond_br %a, ^end(%b, %c : f64, f64), ^end(%c, %b : f64, f64)
        ^end(%r: f64, %s: f64):""",
    )
    yield Probe(
        "index -> index",
        """%holds = arith.cmpi slt, %a, %i10 : index
        cf.assert %holds, "too large"
        %r = arith.addi %a, %a : index""",
    )
    yield Probe(
        "i1 f64 -> f64",
        """%poison = ub.poison <#ub.poison> : f64
        %true = arith.constant true
        %always = arith.ori %a, %true : i1
        %r = arith.select %always, %b, %poison : f64""",
    )
    unreachable = """%holds = arith.cmpi slt, %a, %i10 : index
    cf.cond_br %holds, ^end(%a : index), ^never
    ^never:
      {}
    ^end(%r: index):"""
    yield Probe(
        "index -> index",
        unreachable.format("ub.unreachable"),
        in_mlir_19=unreachable.format("func.return"),
    )
    yield Probe(
        "memref<2xf64> i8 -> i8 memref<2xf64>",
        "%r, %s = func.call @$own.swap(%a, %b) : ($a, $b) -> ($b, $a)",
        declarations="""func.func private @$own.swap(%m: $a, %x: i8 {llvm.noundef})
            -> (i8 {llvm.noundef}, $a) {
          return %x, %m : i8, $a
        }""",
    )


def probes():
    for group in (_affine_maps, _affine_loops, _structured, _unstructured):
        yield from group()
