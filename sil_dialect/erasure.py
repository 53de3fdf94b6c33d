"""
What swiftc's passes erase that derivatives depend on.

swiftc differentiates first, and then inlines and forwards values as if nothing else would. A call
that has a registered derivative, or that stops one, may leave no trace in the caller's body.
"""

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation, SSAValue

from sil_dialect.declarations.ops import FieldDeclOp, OtherDeclOp, TypeDeclOp
from sil_dialect.mangling.symbol import SymbolKind, readable_name, try_demangle
from sil_dialect.ops.aggregates import StructElementAddrOp, StructOp, TupleElementAddrOp, TupleOp
from sil_dialect.ops.literals import FloatLiteralOp, FunctionRefOp, IntegerLiteralOp
from sil_dialect.ops.memory import BeginAccessOp, Copying, EndAccessOp, Storing
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp, StageOp, functions_of
from sil_dialect.types import NominalType, SwiftType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext

MISSING_JVP = "_fatalErrorForwardModeDifferentiationDisabled"
"""What the JVPs that swiftc makes call, unless it is asked for forward mode."""

_ALWAYS_INLINED = frozenset(("transparent", "always_inline", "@_transparent", "@inline(always)"))
"""The flags of functions, and of their declarations, that are inlined even without -O."""
_REMEDY = "mark the function @differentiable, or use raw SIL"
_WITHOUT_FLOATS = frozenset(
    "Bool Character Int Int8 Int16 Int32 Int64 String UInt UInt8 UInt16 UInt32 UInt64 "
    "Array ClosedRange Dictionary Optional Range Set".split()
)


def is_canonical(module: ModuleOp) -> bool:
    return any(isinstance(op, StageOp) and op.stage.data != "raw" for op in module.ops)


def _is_own(function: FuncOp) -> bool:
    return not function.linkage.data.endswith(("external", "shared"))


def is_optimized(module: ModuleOp) -> bool:
    """Only the optimizer lists a function's effects."""
    functions = functions_of(module).values() if is_canonical(module) else ()
    return any(_is_own(function) and function.effects for function in functions)


def is_missing_jvp(function: FuncOp) -> bool:
    return function.may_mention(MISSING_JVP) and any(
        isinstance(op, FunctionRefOp) and op.callee.string_value() == MISSING_JVP
        for op in function.body.walk()
    )


def is_registration(derivative: FuncOp) -> bool:
    """Whether it is the thunk by which swiftc calls a `@derivative(of:)` function."""
    symbol = try_demangle(derivative.sym_name.data)
    is_derivative = symbol is not None and symbol.kind in (SymbolKind.JVP, SymbolKind.VJP)
    return is_derivative and "thunk" in derivative.flags


def _declarations(container: Operation) -> Iterator[FieldDeclOp | OtherDeclOp | TypeDeclOp]:
    for op in container.regions[0].ops:
        if isinstance(op, FieldDeclOp | OtherDeclOp | TypeDeclOp):
            yield op
        if isinstance(op, TypeDeclOp):
            yield from _declarations(op)


def _may_hold_floats(type: SwiftType) -> bool:
    names = (part.path if isinstance(part, NominalType) else "" for part in type.walk())
    return not _WITHOUT_FLOATS.issuperset(names)


def _inlined_by_force(module: ModuleOp) -> str | None:
    functions = functions_of(module)

    def is_own_registration(reference: SymbolRefAttr | None) -> bool:
        derivative = reference and functions.get(reference.string_value())
        return derivative is not None and _is_own(derivative) and is_registration(derivative)

    for op in module.ops:
        if isinstance(op, DifferentiabilityWitnessOp):
            original = functions.get(symbol := op.original.string_value())
            is_inlined = original is not None and not _ALWAYS_INLINED.isdisjoint(original.flags)
            if is_inlined and any(map(is_own_registration, (op.jvp, op.vjp))):
                return f"'{readable_name(symbol)}', whose derivative is registered"
    for op in _declarations(module):
        if not _ALWAYS_INLINED.isdisjoint(op.flags) and _stops(op):
            return f"'{op.identifier.data}', which stops derivatives"
    return None


def _stops(op: FieldDeclOp | OtherDeclOp | TypeDeclOp) -> bool:
    if isinstance(op, FieldDeclOp) and not _may_hold_floats(op.type):
        return False
    return any(flag == "@noDerivative" or '"autodiff.' in flag for flag in op.flags)


def _optimized_away(module: ModuleOp) -> str | None:
    declarations = list(_declarations(module))
    for op in declarations:
        if any(flag.startswith("@derivative") for flag in op.flags):
            return f"a function for which '{op.identifier.data}' is the registered derivative"
        if _stops(op):
            return f"'{op.identifier.data}', which stops derivatives"
    if _imports_in_vain(module, declarations):
        return "'withoutDerivative(at:)', since nothing else is left to need '_Differentiation'"
    return None


def _imports_in_vain(
    module: ModuleOp, declarations: list[FieldDeclOp | OtherDeclOp | TypeDeclOp]
) -> bool:
    others = [op for op in declarations if isinstance(op, OtherDeclOp)]
    if not any(op.kind.data == "import" and "_Differentiation" in op.text.data for op in others):
        return False
    if any(isinstance(op, DifferentiabilityWitnessOp) for op in module.ops):
        return False
    texts = (str(value) for op in declarations for value in op.properties.values())
    return not any("ifferentiable" in text for text in texts)


def erasure(module: ModuleOp) -> str | None:
    """Why no body in the module can be differentiated as it stands, if the file shows a reason."""
    if not is_canonical(module):
        return None
    erased = _optimized_away(module) if is_optimized(module) else _inlined_by_force(module)
    return erased and f"swiftc may have inlined {erased}; {_REMEDY}"


def _is_constant(value: SSAValue) -> bool:
    op = value.owner
    if isinstance(op, StructOp | TupleOp):
        return all(map(_is_constant, op.operands))
    return isinstance(op, FloatLiteralOp | IntegerLiteralOp)


def _stopping_property(address: SSAValue, types: TypeContext) -> tuple[str | None, SSAValue]:
    """The `@noDerivative` property that the address lies in, if any, and the whole variable."""
    found = None
    while isinstance(op := address.owner, StructElementAddrOp | TupleElementAddrOp | BeginAccessOp):
        address = op.operand
        if isinstance(op, StructElementAddrOp):
            field = types.field(type_of(address).children[0], op.field.identifier)
            if field.no_derivative and _may_hold_floats(field.type):
                found = field.name
    return found, address


def _has_lost_a_load(variable: SSAValue) -> bool:
    accesses = (use.operation for use in variable.uses)
    return any(
        all(isinstance(use.operation, EndAccessOp) for use in access.result.uses)
        for access in accesses
        if isinstance(access, BeginAccessOp)
    )


def forwarded_stop(function: FuncOp) -> str | None:
    """
    Why a body of canonical SIL cannot be differentiated as it stands. Even without -O, a read of a
    variable gives way to the value that was written, which has not passed through the property.
    """
    types = TypeContext.of(function)
    for op in function.body.walk():
        if isinstance(op, Storing | Copying) and not _is_constant(op.source):
            name, variable = _stopping_property(op.destination, types)
            if name and _has_lost_a_load(variable):
                return f"swiftc may have bypassed the @noDerivative property '{name}'; {_REMEDY}"
    return None


def has_stopping_properties(module: ModuleOp) -> bool:
    return any(isinstance(op, FieldDeclOp) and _stops(op) for op in _declarations(module))
