"""The stage of a module, its declarations, and the derivatives that swiftc has left in it."""

import re
from collections.abc import Iterator, Mapping

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from sil_dialect.declarations.ops import FieldDeclOp, OtherDeclOp, TypeDeclOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import (
    DifferentiabilityWitnessOp,
    FuncOp,
    GlobalOp,
    StageOp,
    functions_of,
)
from sil_dialect.types import BuiltinType, NominalType, SwiftType
from sil_dialect.typesystem.context import TypeContext

MISSING_JVP = "_fatalErrorForwardModeDifferentiationDisabled"
"""What the JVPs that swiftc makes call, unless it is asked for forward mode."""

Declaration = FieldDeclOp | OtherDeclOp | TypeDeclOp

_DERIVATIVE = re.compile(r"TJ[fr][SU]+p[SU]+r$")
_MOST_PARTS = 200
"""An indirect enum may hold itself at ever new generic arguments."""
WITHOUT_FLOATS = frozenset(
    "Bool Character Int Int8 Int16 Int32 Int64 String UInt UInt8 UInt16 UInt32 UInt64 "
    "Array ClosedRange Dictionary Optional Range Set".split()
)


def is_canonical(module: ModuleOp) -> bool:
    return any(isinstance(op, StageOp) and op.stage.data != "raw" for op in module.ops)


def is_own(op: FuncOp | GlobalOp) -> bool:
    return not op.linkage.data.endswith(("external", "shared"))


def is_optimized(module: ModuleOp) -> bool:
    """Only the optimizer lists a function's effects."""
    functions = functions_of(module).values() if is_canonical(module) else ()
    return any(is_own(function) and function.effects for function in functions)


def is_missing_jvp(function: FuncOp) -> bool:
    return function.may_mention(MISSING_JVP) and any(
        isinstance(op, FunctionRefOp) and op.callee.string_value() == MISSING_JVP
        for op in function.body.walk()
    )


def is_registration(derivative: FuncOp) -> bool:
    """Whether it is the thunk by which swiftc calls a `@derivative(of:)` function."""
    return "thunk" in derivative.flags and bool(_DERIVATIVE.search(derivative.sym_name.data))


def declarations_in(container: Operation) -> Iterator[Declaration]:
    for op in container.regions[0].ops:
        if isinstance(op, Declaration):
            yield op
        if isinstance(op, TypeDeclOp):
            yield from declarations_in(op)


def may_hold_floats(types: TypeContext, type: SwiftType) -> bool:
    found = [type]
    for whole in found:
        if isinstance(whole, NominalType) and whole.path in WITHOUT_FLOATS:
            parts = whole.substitutions.values()
        elif isinstance(whole, BuiltinType) and whole.identifier.startswith(("Int", "Word")):
            parts = ()
        elif (parts := types.parts(whole)) is None or len(found) > _MOST_PARTS:
            return True
        found += [part for part in parts if part not in found]
    return False


def rotates_gradients(witness: DifferentiabilityWitnessOp, functions: Mapping[str, FuncOp]) -> bool:
    """Whether it is the registered pullback of a mutating method that `self_order` has to mend."""
    vjp = functions.get(witness.vjp.string_value()) if witness.vjp else None
    if vjp is None or not (is_own(vjp) and is_registration(vjp)):
        return False
    type, indices = vjp.function_type, witness.parameter_indices.data
    return type.representation == "method" and type.parameters[-1].is_inout and len(indices) > 2
