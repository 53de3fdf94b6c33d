"""Whatever silad's own tables list has a probe. These tests need no `mlir-opt`."""

import re
from contextlib import suppress
from functools import cache

from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import IntegerAttr

import silad
from silad.driver.context import new_context
from silad.lowering.llvm.conversion.walk import RULES
from silad.lowering.llvm.dialects import register_rules
from silad.lowering.structured.expand import _ALL
from silad.mlir_dialects.facts.kinds import NUMBERED_KINDS
from silad.mlir_dialects.facts.understood import IN_XDSL
from silad.mlir_dialects.ops.table import FILE_OF
from silad.mlir_dialects.syntax import table
from silad.mlir_dialects.syntax.linalg_names import NAMED
from silad.mlir_dialects.text.reader import parse_mlir
from silad.passes.expansions.combining import COMBINERS
from tests.differential.mlir_ops.batch import with_indices
from tests.differential.mlir_ops.probe import ARGUMENTS
from tests.differential.mlir_ops.probes import PROBES
from tests.differential.mlir_ops.probes.refused import REFUSED

DIALECTS = IN_XDSL - {"builtin"}
IN_EVERY_BATCH = {"func.return", "tensor.empty"}
BOOKKEEPING = {"operandSegmentSizes", "linalg.memoized_indexing_maps"}
WITH_ONE_VALUE = {("ub.poison", "value")}


def texts():
    for probe in (*PROBES, *REFUSED):
        yield probe.filled(f"{probe.declarations}\n{probe.body}\n{probe.in_mlir_19}", "own")


@cache
def written_names():
    return {name for text in texts() for name in re.findall(r"\b[a-z_]+\.[\w.]+", text)}


@cache
def definitions():
    context = new_context()
    for name in DIALECTS:
        context.load_registered_dialect(name)
    return {kind.name: kind.get_irdl_definition() for kind in context.loaded_ops}


@cache
def parsed_ops():
    """Those of one probe for each text, whatever its types."""
    context, ops = new_context(), []
    for probe in {probe.body: probe for probe in (*PROBES, *REFUSED)}.values():
        parameters = ", ".join(f"%{x}: {type}" for x, type in zip(ARGUMENTS, probe.arguments))
        function = f"func.func @f({parameters}) {{\n{with_indices(probe.body)}\nfunc.return\n}}"
        with suppress(silad.CompileError):
            text = probe.filled(f"{probe.declarations}\n{function}", "own")
            ops += parse_mlir(context, text, "probe").walk()
    return ops


def test_every_op_has_a_probe():
    register_rules()
    listed = {*definitions(), *(kind.name for kind in (*RULES, *_ALL))}
    listed |= {*NAMED, *table._READERS, *table._RESTATED}
    upstream = {*FILE_OF, *(name for name in listed if name.partition(".")[0] in DIALECTS)}
    assert upstream - written_names() - IN_EVERY_BATCH == set()


def test_every_attribute_has_a_probe():
    """A default value does not count. A named op of `linalg` may be read as another op."""
    wanted = {
        (op, name): field.default_value
        for op, definition in definitions().items()
        for name, field in (definition.properties | definition.attributes).items()
        if op.partition(".")[0] in DIALECTS and name not in BOOKKEEPING
    }
    found = {
        (op.name, name)
        for op in parsed_ops()
        for name, value in (op.properties | op.attributes).items()
        if value != wanted.get((op.name, name))
    }
    found |= {
        (op, name)
        for op, name in wanted
        if op in NAMED and any(f"{op} " in text and f"{name} =" in text for text in texts())
    }
    assert wanted.keys() - found - WITH_ONE_VALUE == set()


def values_of(op_name, attribute):
    values = (op.properties[attribute] for op in parsed_ops() if op.name == op_name)
    return {value.value.data if isinstance(value, IntegerAttr) else value.data for value in values}


def test_every_kind_has_a_probe():
    assert values_of("arith.cmpi", "predicate") == set(range(len(arith.CMPI_COMPARISON_OPERATIONS)))
    assert values_of("arith.cmpf", "predicate") == set(range(len(arith.CMPF_COMPARISON_OPERATIONS)))
    assert values_of("memref.atomic_rmw", "kind") == set(range(len(NUMBERED_KINDS)))
    assert values_of("vector.reduction", "kind") == set(vector.CombiningKindFlag)
    reductions = {kind for text in texts() for kind in re.findall(r'reduce \("(\w+)"\)', text)}
    assert reductions == set(COMBINERS)
