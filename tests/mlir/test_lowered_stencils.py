"""Stencils of each rank, with fields that start anywhere, in each form of loop."""

from itertools import product

import numpy as np
import pytest
from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block
from xdsl.passes import PassPipeline
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.transforms import get_all_passes

import silad
from silad.driver.context import new_context
from silad.mlir_dialects.text.printer import print_mlir
from silad.mlir_dialects.text.reader import parse_mlir
from tests.long_runs import IS_LONG

SIZE = 7
LOWER = "convert-stencil-to-ll-mlir"
TILE = "scf-parallel-loop-tiling{parallel-loop-tile-sizes=2,2,2}"
PIPELINES = {
    "parallel": LOWER,
    "for": f"{LOWER},sequential",
    "tiled": f"{LOWER},{TILE},sequential,canonicalize",
    "cf": f"{LOWER},sequential,convert-scf-to-cf",
    "bufferized cf": f"stencil-bufferize,{LOWER},sequential,convert-scf-to-cf,canonicalize,cse",
}
# The last gives the temporary an offset of zero, though it does not start at zero.
STARTS = [(-3,), (0,), (4,), (-2, 3), (0, 0), (-1, 0, 2), (-2, 4)]
SAMPLE = [((4,), "cf"), ((-2, 4), "for"), ((0,), "tiled"), ((-1, 0, 2), "bufferized cf")]
CASES = list(product(STARTS, PIPELINES)) if IS_LONG else SAMPLE


def source(starts):
    field = f"!stencil.field<{''.join(f'[{x},{x + SIZE}]x' for x in starts)}f64>"
    temp = f"!stencil.temp<{'?x' * len(starts)}f64>"

    def apply(argument, operation):
        return f"""stencil.apply(%x = {argument} : {temp}) -> ({temp}) {{
          %l = stencil.access %x{[-1] * len(starts)} : {temp}
          %r = stencil.access %x{[1] * len(starts)} : {temp}
          %p = {operation} %l, %r : f64
          stencil.return %p : f64
        }}"""

    bounds = f"<{[x + 2 for x in starts]}, {[x + SIZE - 2 for x in starts]}>"
    return f"""func.func @f(%u: {field}, %v: {field}) {{
      %t = stencil.load %u : {field} -> {temp}
      %a = {apply("%t", "arith.mulf")}
      %b = stencil.buffer %a : {temp} -> {temp}
      %c = {apply("%b", "arith.subf")}
      stencil.store %c to %v({bounds}) : {temp} to {field}
      func.return
    }}"""


def sequential(module):
    """xDSL has no pass that makes nested `scf.for`s of an `scf.parallel`."""
    for loop in [op for op in module.walk() if isinstance(op, scf.ParallelOp)]:
        body, place, counters = loop.body.block, InsertPoint.before(loop), []
        for bounds in zip(loop.lowerBound, loop.upperBound, loop.step):
            block = Block([scf.YieldOp()], arg_types=[IndexType()])
            Rewriter.insert_op(scf.ForOp(*bounds, [], block), place)
            place = InsertPoint.at_start(block)
            counters += block.args
        Rewriter.erase_op(body.last_op)
        Rewriter.inline_block(body, place, counters)
        Rewriter.erase_op(loop)


def lowered(starts, pipeline):
    context = new_context()
    module = parse_mlir(context, source(starts), "stencil")
    before, is_sequential, after = f"shape-inference,{pipeline}".partition(",sequential")
    PassPipeline.parse_spec(get_all_passes(), before).apply(context, module)
    if is_sequential:
        sequential(module)
    PassPipeline.parse_spec(get_all_passes(), after.lstrip(",")).apply(context, module)
    type = f"memref<{f'{SIZE}x' * len(starts)}f64>"
    return f"""{print_mlir(module).rstrip().removesuffix("}")}
    func.func @g(%u: {type}) -> {type} {{
      %v = memref.alloc() : {type}
      memref.copy %u, %v : {type} to {type}
      func.call @f(%u, %v) : ({type}, {type}) -> ()
      return %v : {type}
    }}}}"""


def two_steps(u):
    low, high, inner = ((part,) * u.ndim for part in (slice(-2), slice(2, None), slice(2, -2)))
    a, v = u[low] * u[high], u.copy()
    v[inner] = a[low] - a[high]
    return v


@pytest.mark.parametrize(("starts", "form"), CASES, ids=str)
def test_value_and_gradient(starts, form):
    g = silad.loads(lowered(starts, PIPELINES[form]), "mlir")["g"]
    u, direction, seed = np.random.default_rng(0).normal(size=(3, *[SIZE] * len(starts)))
    value, pullback = silad.vjp(g, u)
    np.testing.assert_allclose(value, two_steps(u), atol=1e-12)
    # The function is quadratic, so this difference is exact.
    slope = (two_steps(u + direction) - two_steps(u - direction)) / 2
    assert np.vdot(pullback(seed)[0], direction) == pytest.approx(np.vdot(seed, slope))


@pytest.mark.parametrize("buffer", ["%view", "%scratch"])
def test_a_loop_may_not_leave_the_buffer(buffer):
    type = "memref<4xf64, strided<[1], offset: 1>>"
    text = f"""func.func @f(%u: memref<5xf64>, %from: index, %to: index) {{
      %view = memref.subview %u[1] [4] [1] : memref<5xf64> to {type}
      %scratch = memref.alloc() : {type}
      %one = arith.constant 1 : index
      %x = arith.constant 1.0 : f64
      scf.for %i = %from to %to step %one {{ memref.store %x, {buffer}[%i] : {type} }}
      return
    }}"""
    f = silad.loads(text, "mlir")["f"]
    f(np.zeros(5), -1, 4)
    for bounds in ((-2, 4), (0, 5)):
        with pytest.raises(silad.TrapError, match="out of range"):
            f(np.zeros(5), *bounds)
