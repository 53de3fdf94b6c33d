"""Compiles a function or a derivative ahead of time, for C or Swift to call."""

from dataclasses import dataclass

from ad_dialect.diagnostics import compile_error
from silad.driver.compiled import ENTRY
from silad.driver.unit import Built, Unit
from silad.lowering.abi.shapes import Field, Record, Signature
from silad.lowering.llvm.target.machine import Machine
from silad.lowering.native.compile import CEntry, Form, emit
from silad.lowering.native.header import CFunction, header
from silad.lowering.native.shim import SwiftFunction, shim
from silad.plans.steps import Gradient, Pullback, Pushforward, Target, as_tuple


@dataclass(frozen=True)
class Export:
    code: bytes
    header: str
    original: Signature


def _named_results(built: Built, target: Target) -> list[Field]:
    results = built.entries[ENTRY].signature.results
    step = target.steps[-1] if target.steps else None
    if isinstance(step, Pushforward):
        return [Field("value", results[0]), Field("d_value", results[1])]
    if not isinstance(step, Gradient | Pullback):
        return [Field("result", shape) for shape in results]
    *values, gradient = results
    assert isinstance(gradient, Record)
    parameters = built.original.signature.parameters
    return [Field("value", shape) for shape in values] + [
        Field(f"d_{parameters[index].name or f'arg{index}'}", field.shape)
        for index, field in zip(as_tuple(step.argnums), gradient.fields)
    ]


def export(unit: Unit, target: Target, symbol: str, machine: Machine, form: Form) -> Export:
    """The step of `target`, if it has one, has a tuple for its `argnums`."""
    built = unit.build(target, for_python=False)
    entry = built.entries[ENTRY]
    with unit.reporting(target):
        entries = {ENTRY: CEntry(symbol, entry.signature, built.original.written)}
        code = emit(built.module, entries, unit.backend_options, machine, form)
    results = _named_results(built, target)
    function = CFunction(symbol, entry.signature.parameters, results, entry.written)
    return Export(code, header(function), built.original.signature)


def swift_shim(unit: Unit, target: Target, symbol: str, signature: Signature) -> str:
    from sil_dialect.mangling.symbol import SymbolKind, try_demangle
    from sil_dialect.ops.symbols import FuncOp
    from silad.frontends.swift_entry import require_own_state

    op, (step,) = unit.functions[target.symbol], target.steps
    assert isinstance(step, Pullback)
    found = try_demangle(target.symbol)
    if not isinstance(op, FuncOp) or (found and found.kind != SymbolKind.FUNCTION):
        raise compile_error(op, f"a Swift shim is for a Swift `func`, which '{target.name}' is not")
    if op.linkage.data == "private":
        raise compile_error(op, f"'{target.name}' is private, so a shim cannot name it")
    with unit.reporting(target):
        require_own_state(unit.module, target.symbol)
    function = SwiftFunction(
        found.base_name if found else target.symbol,
        signature,
        found.context if found else (),
        is_static=bool(found and found.is_static),
        is_public=op.linkage.data == "public",
        parameter_types=found.parameter_types if found else (),
    )
    return shim(function, symbol, as_tuple(step.argnums))
