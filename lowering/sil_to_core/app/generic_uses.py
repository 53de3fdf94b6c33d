"""The generic arguments at which a module uses a function."""

from collections import defaultdict
from collections.abc import Iterator

from sil_dialect.ops.calls import CallInstruction
from sil_dialect.ops.literals import FunctionReference
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types import SwiftType
from silad.lowering.swift_base.source.entities import SILEntities
from silad.lowering.swift_base.source.references import References

Generics = tuple[SwiftType, ...]


def concrete_uses(source: SILEntities, function: FuncOp) -> list[Generics]:
    """Those of direct calls and closures, followed up through callers that are generic too."""
    references = References(source)
    calls = defaultdict[str, list[tuple[FuncOp, Generics]]](list)
    for caller in source.functions.values():
        for op in references.ops_of(caller):
            if isinstance(op, CallInstruction) and op.generic_arguments:
                if isinstance(callee := op.callee.owner, FunctionReference):
                    calls[callee.callee.string_value()].append((caller, op.generic_arguments))

    def uses(callee: FuncOp, around: tuple[FuncOp, ...]) -> Iterator[Generics]:
        for caller, arguments in dict.fromkeys(calls[callee.sym_name.data]):
            signature = caller.function_type.signature
            if all(argument.is_concrete for argument in arguments):
                yield arguments
            elif signature and caller not in around:
                for outer in dict.fromkeys(uses(caller, (*around, caller))):
                    bound = signature.bind(outer)
                    yield tuple(source.context.substitute(a, bound, False) for a in arguments)

    found = dict.fromkeys(uses(function, (function,)))
    return [arguments for arguments in found if all(type.is_concrete for type in arguments)]
