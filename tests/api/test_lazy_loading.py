"""What a first small gradient does without."""

import subprocess
import sys

import pytest
from xdsl.dialects.builtin import f64
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def
from xdsl.utils.exceptions import PyRDLOpDefinitionError

from silad.driver.lazy_formats import lazy_formats

FIRST_GRADIENT = """
import sys, silad
text = "func.func @f(%x: f64) -> f64 { %y = arith.mulf %x, %x : f64 \\n return %y : f64 }"
slope = silad.grad(silad.loads(text, "mlir")["f"])
assert slope(3.0) == 6.0
print(*sys.modules)
assert "arith.mulf" in slope.ir("core") and "ad.vjp" in slope.ir("core")
"""


def test_a_scalar_function_loads_nothing_for_arrays_or_terminals():
    command = [sys.executable, "-c", FIRST_GRADIENT]
    loaded = set(subprocess.check_output(command, text=True, timeout=120).split())
    assert "xdsl.dialects.llvm" in loaded
    assert not loaded & {"xdsl.dialects.vector", "xdsl.dialects.linalg", "tqdm"}


def test_the_format_of_another_dialect_is_checked_at_once():
    class FaultyOp(IRDLOperation):
        name = "other.faulty"
        value = operand_def(f64)
        assembly_format = "$missing attr-dict"

    with lazy_formats(), pytest.raises(PyRDLOpDefinitionError):
        irdl_op_definition(FaultyOp)
