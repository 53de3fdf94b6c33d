"""Random programs give the same bits, output, traps and counts after each pass as before it."""

import os
from pathlib import Path
from runpy import run_path

import pytest
from xdsl.context import Context
from xdsl.dialects import arith, builtin, cf, func, math, scf
from xdsl.parser import Parser

from ad_dialect.runtime import RT
from silad.mlir_dialects.verification import verify_input
from silad.passes.simplify.fold import FoldPass
from silad.passes.simplify.hoist import HoistPass
from silad.passes.simplify.inline import InlinePass
from silad.passes.simplify.pipeline import SimplifyPass
from silad.passes.simplify.promote_memory import PromoteMemoryPass
from silad.passes.simplify.raise_loops import RaiseLoopsPass
from silad.passes.simplify.remove_refcounts import RemoveRefcountsPass

program = run_path(str(Path(__file__).with_name("programs.py")))["program"]
reference = run_path(str(Path(__file__).with_name("reference.py")))

FIRST, LAST = map(int, os.environ.get("SILAD_SIMPLIFY_SEEDS", "0:24").split(":"))
INPUTS = [(0.7, 0, False), (-1.5, 2, True), (0.1, 3, False), (2.0, 1, False)]
PIPELINES = [
    [SimplifyPass],
    [SimplifyPass, SimplifyPass],
    [RaiseLoopsPass, HoistPass, PromoteMemoryPass, InlinePass, RemoveRefcountsPass, HoistPass],
    [InlinePass, PromoteMemoryPass, RemoveRefcountsPass, FoldPass, RaiseLoopsPass, HoistPass],
]


def observe(module, x, n, same_array, fuel):
    machine = reference["Interpreter"](module, fuel)
    a = machine.array([0.25 * i - 1 for i in range(7)])
    b = a if same_array else machine.array([1.5 - 0.5 * i for i in range(9)])
    a.count += same_array
    try:
        result = machine.call("main", [a, b, x, n])
    except reference["Trap"]:
        return "trap", machine.output
    except reference["OutOfFuel"]:
        return None
    arrays = [o for o in machine.objects if o.count and o.length]
    return repr((result, [(o.count, o.cells) for o in arrays])), machine.output


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_behaviour_is_kept(seed):
    context = Context()
    for dialect in (builtin.Builtin, arith.Arith, cf.Cf, func.Func, math.Math, scf.Scf, RT):
        context.load_dialect(dialect)
    module = Parser(context, program(seed)).parse_module()
    expected = {given: observe(module, *given, 4_000) for given in INPUTS}
    for simplification in PIPELINES[seed % len(PIPELINES)]:
        simplification().apply(context, module)
        verify_input(module)
        for given, outcome in expected.items():
            if outcome is not None:
                assert observe(module, *given, 40_000) == outcome, simplification.name
