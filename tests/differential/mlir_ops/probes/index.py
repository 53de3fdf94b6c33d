"""The `index` dialect."""

from xdsl.dialects import arith

from tests.differential.mlir_ops.probe import Probe
from tests.differential.mlir_ops.probes.arith import DIVISIONS, defined
from tests.differential.mlir_ops.values import lanewise


def probes():
    names = "add sub mul and or xor shl shrs shru mins maxs minu maxu"
    for name in f"{names} divs divu rems remu floordivs ceildivs ceildivu".split():
        draw, oracle = lanewise(defined(f"{name}i", "index")), DIVISIONS.get(f"{name}i")
        yield Probe("index index -> index", f"%r = index.{name} %a, %b", draw, instead=oracle)
    for predicate in arith.CMPI_COMPARISON_OPERATIONS:
        yield Probe("index index -> i1", f"%r = index.cmp {predicate}(%a, %b)", lanewise())
    for name in ("casts", "castu"):
        for types in ("i1 -> index", "i8 -> index", "i64 -> index", "index -> i24"):
            yield Probe(types, f"%r = index.{name} %a : $a to $r", lanewise())
    yield Probe(
        "index -> index index i1 i1",
        """%r = index.constant -3
        %s = index.sizeof
        %t = index.bool.constant true
        %u = index.bool.constant false""",
    )
