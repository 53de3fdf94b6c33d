"""What arithmetic a type's own `move(by:)` or `+` does."""

from collections.abc import Iterable, Iterator

from xdsl.ir import Operation

from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops.calls import CallInstruction, ClassMethodOp, WitnessMethodOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import FuncOp, Table
from sil_dialect.types import INT, NominalType
from sil_dialect.types.attributes import Member
from sil_dialect.typesystem.index import is_standard
from silad.lowering.swift_base.emitters.registry import is_library_symbol
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.source.entities import SILEntities
from silad.passes.analysis.reachability import reachable

_SUMS = frozenset({"+", "+=", "move"})
_COPIES = frozenset("init zero subscript x y z w == != indices scalarCount".split())
_NUMBERS = ("Double", "Float", "CGFloat", "SIMD", "BinaryFloatingPoint", "AdditiveArithmetic")
_PROTOCOLS = (*_NUMBERS, "Numeric", "SignedNumeric", "Comparable", "ElementaryFunctions", "Real")


def _is_on_integers(op: FunctionRefOp) -> bool:
    calls = [use.operation for use in op.result.uses]
    return all(isinstance(x, CallInstruction) and x.generic_arguments == (INT,) for x in calls)


def _operation(source: SILEntities, op: Operation) -> str | None:
    """The name of the library's function on floating-point numbers that an op refers to."""
    if isinstance(op, WitnessMethodOp):
        name = op.member.identifier.strip('"')
        return name if name in _SUMS or op.member.owner.startswith(_PROTOCOLS) else None
    if not isinstance(op, FunctionRefOp):
        return None
    name = op.callee.string_value()
    if (symbol := try_demangle(name)) is None:
        return name if source.functions[name].is_declaration else None
    if not is_library_symbol(name) or _is_on_integers(op):
        return None
    if symbol.context:
        is_numeric = symbol.context[0].startswith(_NUMBERS) or symbol.base_name in _SUMS
        return (
            symbol.base_name
            if is_numeric and not symbol.context[0].startswith(("Int", "UInt"))
            else None
        )
    is_numeric = symbol.module != "Swift" or symbol.base_name in ("min", "max", "abs")
    return symbol.base_name if is_numeric else None


def _implementations(tables: Iterable[Table], member: Member) -> Iterator[str]:
    wanted = member.owner, member.identifier, member.accessor
    for entry in (entry for table in tables for entry in table.methods):
        own = entry.member
        if entry.function and (own.owner, own.identifier, own.accessor) == wanted:
            yield entry.function.string_value()


def _own_callees(source: SILEntities, op: Operation) -> Iterator[str]:
    """The program's functions that an op may refer to."""
    if isinstance(op, FunctionRefOp) and not is_library_symbol(op.callee.string_value()):
        yield op.callee.string_value()
    elif isinstance(op, ClassMethodOp):
        yield from _implementations(source.vtables.values(), op.member)
    elif isinstance(op, WitnessMethodOp) and not is_standard(op.member.owner):
        yield from _implementations(source.conformances.get(op.member.owner, ()), op.member)


def _ops_of_witness(type: Type, protocol: str, requirement: str) -> Iterator[Operation]:
    """Those in the program's witness of a requirement, and in its own functions that this calls."""
    source = type.table.source

    def callees(function: FuncOp) -> Iterator[FuncOp]:
        return (
            source.functions[x] for op in function.body.walk() for x in _own_callees(source, op)
        )

    witnesses = [
        source.functions[entry.function.string_value()]
        for table in source.conformances.get(protocol, ())
        if isinstance(table.type, NominalType) and table.type.path == type.name
        for entry in table.methods
        if entry.function and entry.member.identifier == requirement
    ]
    return (op for function in reachable(witnesses, callees) for op in function.body.walk())


def operations(type: Type, protocol: str, requirement: str) -> set[str]:
    """The names of what a witness does to floating-point numbers, other than to copy them."""
    ops = _ops_of_witness(type, protocol, requirement)
    return {name for op in ops if (name := _operation(type.table.source, op))} - _COPIES


def only_adds(names: set[str]) -> bool:
    return names <= _SUMS


def adds_integers(tangent: Type) -> bool:
    for op in _ops_of_witness(tangent, "AdditiveArithmetic", "+"):
        if isinstance(op, FunctionRefOp) and (symbol := try_demangle(op.callee.string_value())):
            if symbol.base_name in _SUMS and "".join(symbol.context).startswith(("Int", "UInt")):
                return True
    return False
