"""Trip counts, running sums, and whether iterations meet, each against a run of the loop."""

import itertools

import numpy as np
import pytest
from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, math, memref, scf
from xdsl.parser import Parser

import silad
from silad.passes.analysis.accesses import CellAccess
from silad.passes.analysis.dependence import never_meet
from silad.passes.analysis.loops import trip_count
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.analysis.reductions import carries_sum


def outer_loop(text: str) -> scf.ForOp:
    context = Context()
    for dialect in (arith.Arith, builtin.Builtin, func.Func, math.Math, memref.MemRef, scf.Scf):
        context.load_dialect(dialect)
    module = Parser(context, text).parse_module()
    return next(op for op in module.walk() if isinstance(op, scf.ForOp))


def test_trip_counts_are_those_of_range():
    for start, stop, step in itertools.product((-3, 0, 5), (-3, 4, 11), (1, 3)):
        loop = outer_loop(f"""
            %start = arith.constant {start} : index
            %stop = arith.constant {stop} : index
            %step = arith.constant {step} : index
            scf.for %i = %start to %stop step %step {{ scf.yield }}""")
        expected = len(range(start, stop, step))
        assert trip_count(loop) == trip_count(loop, Polynomials()) == expected


STORE = """
func.func @f(%cells: memref<?xf64>, %x: f64, %n: {type}, %offset: {type}, %step: {type}) {{
  %zero = arith.constant 0 : {type}
  %one = arith.constant 1 : {type}
  %sixteen = arith.constant 16 : {type}
  scf.for %i = %zero to %n step {step} : {type} {{
    {formula} : {type}
    %at = arith.index_cast %index : {type} to index
    memref.store %x, %cells[%at] : memref<?xf64>
  }}
  return
}}"""
NARROWED = "%low = arith.trunci %i : i64 to i8\n%index = arith.extsi %low : i8 to i64\n//"


@pytest.mark.parametrize(
    ("type", "step", "formula", "is_proved"),
    [
        ("i64", "%one", "%index = arith.muli %i, %sixteen", True),
        ("i64", "%step", "%index = arith.subi %offset, %i", True),
        ("i8", "%one", "%index = arith.addi %i, %one", True),
        ("i8", "%one", "%index = arith.muli %i, %sixteen overflow<nsw>", True),
        # Each of these comes back to cell zero, for some arguments.
        ("i8", "%one", "%index = arith.muli %i, %sixteen", False),
        ("i64", "%step", "%index = arith.muli %i, %sixteen", False),
        ("i64", "%one", "%index = arith.muli %i, %offset", False),
        ("i64", "%one", NARROWED, False),
    ],
)
def test_iterations_differ_only_if_the_index_cannot_wrap(type, step, formula, is_proved):
    loop = outer_loop(STORE.format(type=type, step=step, formula=formula))
    (store,) = filter(None, map(CellAccess.of, loop.body.ops))
    assert never_meet(loop, store, store, Polynomials()) == is_proved


CARRIED = """
func.func @f(%xs: memref<?xf64>, %start: f64) -> f64 {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %half = arith.constant 0.5 : f64
  %n = memref.dim %xs, %zero : memref<?xf64>
  %total = scf.for %i = %zero to %n step %one iter_args(%s = %start) -> (f64) {{
    %cell = memref.load %xs[%i] : memref<?xf64>
    %x = math.sin %cell : f64
    %large = arith.cmpf ogt, %x, %half : f64
    %sum = arith.addf %s, %x : f64
    %next = {formula} : f64
    scf.yield %next : f64
  }}
  return %total : f64
}}"""
STEPS = [
    ("arith.subf %sum, %half", lambda s, x: s + x - 0.5, True),
    ("arith.select %large, %sum, %s", lambda s, x: s + x if x > 0.5 else s, True),
    ("math.fma %x, %x, %sum", lambda s, x: x * x + s + x, True),
    ("arith.subf %half, %sum", lambda s, x: 0.5 - s - x, False),
    ("arith.addf %sum, %s", lambda s, x: 2 * s + x, False),
    ("arith.select %large, %sum, %x", lambda s, x: s + x if x > 0.5 else x, False),
    ("math.fma %sum, %x, %x", lambda s, x: (s + x) * x + x, False),
]


@pytest.mark.parametrize(("formula", "step", "is_sum"), STEPS)
def test_running_sums_and_their_gradients(formula, step, is_sum):
    source = CARRIED.format(formula=formula)
    assert carries_sum(outer_loop(source), 0) == is_sum

    def run(point):
        total = point[-1]
        for cell in point[:-1]:
            total = step(total, np.sin(cell))
        return total

    point = np.array([0.1, 1.2, 0.3, 0.9, 1.5, 0.2, 0.8, 1.1, 1.3, 0.7])
    expected = [(run(point + h) - run(point - h)) / 2e-6 for h in 1e-6 * np.eye(len(point))]
    function = silad.value_and_grad(silad.loads(source, "mlir")["f"], (0, 1))
    value, (by_cells, by_start) = function(point[:-1].copy(), point[-1])
    assert value == pytest.approx(run(point))
    assert [*by_cells, by_start] == pytest.approx(expected, rel=1e-6, abs=1e-6)


NARROW_INNER_LOOP = """
func.func @f(%cells: memref<?xf64>, %rows: index, %width: i32) -> f64 {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %start = arith.constant 0 : i32
  %step = arith.constant 1 : i32
  %nothing = arith.constant 0.0 : f64
  %columns = arith.index_cast %width : i32 to index
  %total = scf.for %i = %zero to %rows step %one iter_args(%s = %nothing) -> (f64) {{
    %row = scf.for %narrow = %start to %width step %step iter_args(%t = %nothing) -> (f64) : i32 {{
      %following = arith.addi %narrow, %step : i32
      %j = arith.index_cast %following : i32 to index
      %scaled = arith.muli {major}, {stride} : index
      %at = arith.addi %scaled, {minor} : index
      %x = memref.load %cells[%at] : memref<?xf64>
      %u = arith.addf %t, %x : f64
      scf.yield %u : f64
    }}
    %y = math.sin %row : f64
    %next = arith.addf %s, %y : f64
    scf.yield %next : f64
  }}
  return %total : f64
}}"""


@pytest.mark.parametrize("fastmath", [False, True])
@pytest.mark.parametrize(
    ("major", "stride", "minor"),
    [("%i", "%columns", "%j"), ("%j", "%rows", "%i"), ("%j", "%one", "%i")],
)
def test_indices_from_a_narrow_counter(major, stride, minor, fastmath):
    source = NARROW_INNER_LOOP.format(major=major, stride=stride, minor=minor)
    function = silad.value_and_grad(silad.loads(source, "mlir", fastmath=fastmath)["f"])
    for rows, width in ((37, 5), (3, 19), (20, 0)):
        i, j = np.meshgrid(range(rows), np.arange(width) + 1, indexing="ij")
        values = {"%i": i, "%j": j, "%columns": width, "%rows": rows, "%one": 1}
        at = values[major] * values[stride] + values[minor]
        cells = np.random.default_rng(0).uniform(size=(rows + 1) * (width + 1))
        sums, expected = cells[at].sum(axis=1), np.zeros_like(cells)
        np.add.at(expected, at, np.cos(sums)[:, None])
        value, gradient = function(cells, rows, width)
        assert value == pytest.approx(np.sin(sums).sum())
        assert gradient == pytest.approx(expected)
