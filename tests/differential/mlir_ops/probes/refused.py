"""Valid MLIR that silad cannot run."""

from tests.differential.mlir_ops.probe import Probe

_TAG = "%tag = memref.alloca() : memref<1xi32>"

REFUSED = [
    Probe(
        "memref<2xf32> memref<2xf32> ->",
        f"""{_TAG}
        "memref.dma_start"(%a, %i0, %b, %i0, %i2, %tag, %i0)
          {{operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 1, 1>}}
          : ($a, index, $b, index, index, memref<1xi32>, index) -> ()""",
    ),
    Probe(
        "f32 ->",
        f"""{_TAG}
        "memref.dma_wait"(%tag, %i0, %i2) {{operandSegmentSizes = array<i32: 1, 1, 1>}}
          : (memref<1xi32>, index, index) -> ()""",
    ),
    Probe("f32 ->", '"vector.print"(%a) : (f32) -> ()'),
    Probe("f32 -> f32", "%h = arith.extf %a : f32 to f128\n%r = arith.truncf %h : f128 to f32"),
    Probe("f64 -> f64", "%r = arith.addf %a, %a toward_zero : f64"),
    *(
        Probe(
            "i64 f64 -> i64 f64",
            f"""%wide = arith.extsi %a : i64 to i128
            {body}
            %r = arith.trunci %n : i128 to i64""",
        )
        for body in (
            "%n = arith.divui %wide, %wide : i128\n%s = arith.negf %b : f64",
            "%n = math.ipowi %wide, %wide : i128\n%s = arith.negf %b : f64",
            "%n = math.absi %wide : i128\n%s = math.fpowi %b, %wide : f64, i128",
            "%n = math.absi %wide : i128\n%s = arith.sitofp %wide : i128 to f64",
            "%n = arith.fptosi %b : f64 to i128\n%s = arith.negf %b : f64",
        )
    ),
]
