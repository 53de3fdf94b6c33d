"""
What swiftc's passes erase that derivatives depend on.

swiftc differentiates first, and then inlines and forwards values as if nothing else would. A call
that has a registered derivative, or that stops one, may leave no trace in the caller's body.
"""

import re
from collections.abc import Iterable

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from sil_dialect.canonical.contents import (
    WITHOUT_FLOATS,
    Declaration,
    declarations_in,
    is_canonical,
    is_optimized,
    is_own,
    is_registration,
    may_hold_floats,
)
from sil_dialect.canonical.sources import SwiftSources
from sil_dialect.declarations.ops import FieldDeclOp, OtherDeclOp, TypeDeclOp
from sil_dialect.mangling.symbol import SymbolKind, readable_name, try_demangle
from sil_dialect.ops.aggregates import StructElementAddrOp, StructOp, TupleElementAddrOp, TupleOp
from sil_dialect.ops.literals import FloatLiteralOp, IntegerLiteralOp
from sil_dialect.ops.memory import BeginAccessOp, Copying, EndAccessOp, Storing
from sil_dialect.ops.symbols import (
    DifferentiabilityWitnessOp,
    FuncOp,
    functions_of,
)
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext

_NAMED_RESULT = re.compile(r"(?:->|:) (\w+)\??(?: \{ get \})?$")
_CALLED = (SymbolKind.FUNCTION, SymbolKind.GETTER, SymbolKind.INIT)
_REMEDY = "use the Swift source or raw SIL"


def _is_always_inlined(function: FuncOp) -> bool:
    return "transparent" in function.flags or "always_inline" in function.flags


def _lost_registration(module: ModuleOp) -> str | None:
    """Without -O. Calls of a generic function of the library may go to a specialization."""
    functions, count = functions_of(module), 0
    for witness in (op for op in module.ops if isinstance(op, DifferentiabilityWitnessOp)):
        derivatives = (functions.get(x.string_value()) for x in (witness.jvp, witness.vjp) if x)
        registered = [x for x in derivatives if x and is_own(x) and is_registration(x)]
        count += len(registered)
        original = functions.get(symbol := witness.original.string_value())
        if registered and original:
            copies = (name for name in functions if name.startswith(symbol))
            if _is_always_inlined(original) or any(map(_is_specialization, copies)):
                return f"'{readable_name(symbol)}', whose derivative is registered"
    declared = [op for op in declarations_in(module) if _registers(op)]
    return "a function whose derivative is registered" if count < len(declared) else None


def _is_specialization(name: str) -> bool:
    symbol = try_demangle(name)
    return symbol is not None and symbol.kind is SymbolKind.SPECIALIZATION


def _lost_stop(module: ModuleOp) -> str | None:
    """Without -O. A private function is gone once all its calls have been inlined."""
    stopping = [op for op in declarations_in(module) if _stops(op)]
    local_functions = list(SwiftSources(module).local_stops("func"))
    if not stopping and not local_functions:
        return None
    functions = functions_of(module)
    own = filter(is_own, functions.values())
    named = [(symbol, f) for f in own if (symbol := try_demangle(f.sym_name.data))]

    def is_inlined(name: str, renamed: Iterable[str] = ()) -> bool:
        bodies = [f for s, f in named if s.base_name == name and s.kind in _CALLED]
        bodies += (functions[symbol] for symbol in renamed if symbol in functions)
        return not bodies or any(map(_is_always_inlined, bodies))

    if name := next(filter(is_inlined, local_functions), None):
        return f"'{name}', which stops derivatives"
    for op in stopping:
        name = op.identifier.data
        if isinstance(op, FieldDeclOp):
            owner = (
                parent.identifier.data if isinstance(parent := op.parent_op(), TypeDeclOp) else ""
            )
            makers = (f for s, f in named if s.kind is SymbolKind.INIT and owner in s.context[-1:])
            if any(map(_is_always_inlined, makers)):
                return f"an initializer of '{owner}', whose '{name}' stops derivatives"
        elif isinstance(op, OtherDeclOp):
            renamed = (x.split('"')[1] for x in op.flags if x.startswith('@_silgen_name("'))
            if is_inlined(name, renamed):
                return f"'{name}', which stops derivatives"
    return None


def _registers(op: Declaration) -> bool:
    return any(flag.startswith("@derivative") for flag in op.flags)


def _stops(op: Declaration) -> bool:
    if not any(flag == "@noDerivative" or '"autodiff.' in flag for flag in op.flags):
        return False
    if isinstance(op, FieldDeclOp):
        return may_hold_floats(TypeContext.of(op), op.type)
    return isinstance(op, OtherDeclOp) and _may_give_floats(op)


def _may_give_floats(op: OtherDeclOp) -> bool:
    """A static property that is stored has no accessor that stops anything."""
    if "@_hasStorage" in op.flags and "static" in op.flags:
        return False
    changes_argument = "mutating" in op.flags or "inout" in op.text.data
    result = _NAMED_RESULT.search(op.text.data)
    return changes_argument or result is None or result[1] not in WITHOUT_FLOATS


def _optimized_away(module: ModuleOp) -> str | None:
    declarations = list(declarations_in(module))
    for op in declarations:
        if _registers(op):
            return f"a function for which '{op.identifier.data}' is the registered derivative"
        if _stops(op):
            return f"'{op.identifier.data}', which stops derivatives"
    sources = SwiftSources(module)
    if path := sources.file_with_stop_call():
        return f"'withoutDerivative(at:)', which {path.name} calls"
    if name := next(sources.local_stops("var", "let", "func"), None):
        return f"'{name}', which stops derivatives"
    if not sources.texts and _imports_in_vain(module, declarations):
        return "'withoutDerivative(at:)', since nothing else is left to need '_Differentiation'"
    return None


def _imports_in_vain(module: ModuleOp, declarations: list[Declaration]) -> bool:
    others = [op for op in declarations if isinstance(op, OtherDeclOp)]
    if not any(op.kind.data == "import" and "_Differentiation" in op.text.data for op in others):
        return False
    if any(isinstance(op, DifferentiabilityWitnessOp) for op in module.ops):
        return False
    texts = (str(value) for op in declarations for value in op.properties.values())
    return not any("ifferentiable" in text for text in texts)


def _erased_anywhere(module: ModuleOp) -> str | None:
    """Why no body in the module can be differentiated as it stands, if the file shows a reason."""
    if not is_canonical(module):
        return None
    if is_optimized(module):
        erased = _optimized_away(module)
    else:
        erased = _lost_registration(module) or _lost_stop(module)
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
            if field.no_derivative and may_hold_floats(types, field.type):
                found = field.name
    return found, address


def _has_lost_a_load(variable: SSAValue) -> bool:
    accesses = (use.operation for use in variable.uses)
    return any(
        all(isinstance(use.operation, EndAccessOp) for use in access.result.uses)
        for access in accesses
        if isinstance(access, BeginAccessOp)
    )


def _forwarded_stop(function: FuncOp) -> str | None:
    """
    Even without -O, a read of a variable gives way to the value that was written, which has not
    passed through the property.
    """
    types = TypeContext.of(function)
    for op in function.body.walk():
        if isinstance(op, Storing | Copying) and not _is_constant(op.source):
            name, variable = _stopping_property(op.destination, types)
            if name and _has_lost_a_load(variable):
                return f"swiftc may have bypassed the @noDerivative property '{name}'; {_REMEDY}"
    return None


class Erasure:
    """Why bodies cannot be differentiated as they stand, as far as the file shows."""

    def __init__(self, module: ModuleOp):
        fields = (op for op in declarations_in(module) if isinstance(op, FieldDeclOp))
        self.anywhere = _erased_anywhere(module)
        """A reason that holds for every body."""
        self._may_forward = is_canonical(module) and not self.anywhere and any(map(_stops, fields))
        self._forwarded: dict[FuncOp, str | None] = {}

    def only_in(self, function: FuncOp) -> str | None:
        """Leaves out a reason that holds for every body."""
        if self._may_forward and function not in self._forwarded:
            self._forwarded[function] = _forwarded_stop(function)
        return self._forwarded.get(function)

    def of(self, function: FuncOp) -> str | None:
        return self.anywhere or self.only_in(function)
