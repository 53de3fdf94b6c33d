"""Integer generic parameters, and the instructions that reach into an `InlineArray`."""

from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops import calls, casts, literals
from sil_dialect.ownership.storage import called_symbol
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.swift_base.building.elements import Element, inline_element
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.model.boundary import integer_of
from silad.lowering.swift_base.model.values import Value

_ADDRESSORS = (SymbolKind.ADDRESSOR, SymbolKind.MUTABLE_ADDRESSOR)


@lowers(literals.TypeValueOp)
def type_value(frame: Frame, op: literals.TypeValueOp) -> Value:
    return frame.b.make(frame.type(op.result.type), integer_of(frame.type(op.parameter)))


@lowers(casts.VectorBaseAddrOp)
def first_element(frame: Frame, op: casts.VectorBaseAddrOp) -> Place:
    return Element(frame.place(op.operand), frame.b.i64(0))


def addressed_element(frame: Frame, op: calls.ApplyOp) -> Place | None:
    """For a subscript, which gives a pointer: the element, so that the array needs no address."""
    name = called_symbol(op) or ""
    symbol = try_demangle(name) if name.startswith("$ss11InlineArrayV") else None
    if symbol is None or symbol.module != "Swift" or symbol.kind not in _ADDRESSORS:
        return None
    index, array = op.arguments
    return inline_element(frame.place(array), frame.value(index).ssa)
