"""Compiles a function or a derivative ahead of time, for C to call."""

from dataclasses import dataclass

from silad.driver.compiled import ENTRY
from silad.driver.unit import Built, Unit
from silad.lowering.abi.shapes import Field, Record
from silad.lowering.llvm.target.machine import Machine
from silad.lowering.native.compile import CEntry, Form, emit
from silad.lowering.native.header import CFunction, header
from silad.plans.steps import Gradient, Jacobian, Pullback, Pushforward, Target, as_tuple


@dataclass(frozen=True)
class Export:
    code: bytes
    header: str


def _named_results(built: Built, target: Target) -> list[Field]:
    results = built.entries[ENTRY].signature.results
    step = target.steps[-1] if target.steps else None
    if isinstance(step, Pushforward):
        return [Field("value", results[0]), Field("d_value", results[1])]
    if isinstance(step, Jacobian):
        return [Field("jacobian" if len(target.steps) == 1 else "hessian", results[0])]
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
    """Each step of `target` has a tuple for its `argnums`."""
    built = unit.build(target, for_python=False)
    entry = built.entries[ENTRY]
    with unit.reporting(target):
        entries = {ENTRY: CEntry(symbol, entry.signature, built.original.written)}
        code = emit(built.module, entries, unit.backend_options, machine, form)
    results = _named_results(built, target)
    function = CFunction(symbol, entry.signature.parameters, results, entry.written)
    return Export(code, header(function))
