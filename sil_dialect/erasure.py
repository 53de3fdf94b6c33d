"""
What swiftc's passes erase that derivatives depend on.

swiftc differentiates first, and then inlines and forwards values as if nothing else would. A call
that has a registered derivative, or that stops one, may leave no trace in the caller's body.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from xdsl.dialects.builtin import ArrayAttr, FileLineColLoc, FusedLoc, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from sil_dialect.declarations.ops import FieldDeclOp, OtherDeclOp, TypeDeclOp
from sil_dialect.mangling.symbol import SymbolKind, readable_name, try_demangle
from sil_dialect.ops.aggregates import StructElementAddrOp, StructOp, TupleElementAddrOp, TupleOp
from sil_dialect.ops.literals import FloatLiteralOp, FunctionRefOp, IntegerLiteralOp
from sil_dialect.ops.memory import BeginAccessOp, Copying, EndAccessOp, Storing
from sil_dialect.ops.symbols import (
    DifferentiabilityWitnessOp,
    FuncOp,
    GlobalOp,
    StageOp,
    functions_of,
)
from sil_dialect.types import BuiltinType, NominalType, SwiftType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext

MISSING_JVP = "_fatalErrorForwardModeDifferentiationDisabled"
"""What the JVPs that swiftc makes call, unless it is asked for forward mode."""

_Declaration = FieldDeclOp | OtherDeclOp | TypeDeclOp

_DERIVATIVE = re.compile(r"TJ[fr][SU]+p[SU]+r$")
_NAMED_RESULT = re.compile(r"(?:->|:) (\w+)\??(?: \{ get \})?$")
_STOP_CALL = re.compile(rb"\bwithoutDerivative\b")
_STOP_DECLARATION = re.compile(rb"@noDerivative\s+(?:@?\w+\s+)*?(?:var|let|func)\s+(\w+)[\s:(<]")
_CALLED = (SymbolKind.FUNCTION, SymbolKind.GETTER, SymbolKind.INIT)
_MOST_PARTS = 200
"""An indirect enum may hold itself at ever new generic arguments."""
_REMEDY = "use the Swift source or raw SIL"
_WITHOUT_FLOATS = frozenset(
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


def declarations_in(container: Operation) -> Iterator[_Declaration]:
    for op in container.regions[0].ops:
        if isinstance(op, _Declaration):
            yield op
        if isinstance(op, TypeDeclOp):
            yield from declarations_in(op)


def may_hold_floats(types: TypeContext, type: SwiftType) -> bool:
    found = [type]
    for whole in found:
        if isinstance(whole, NominalType) and whole.path in _WITHOUT_FLOATS:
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
    if not stopping:
        return None
    functions = functions_of(module)
    own = filter(is_own, functions.values())
    named = [(symbol, f) for f in own if (symbol := try_demangle(f.sym_name.data))]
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
            bodies = [f for s, f in named if s.base_name == name and s.kind in _CALLED]
            renamed = (x.split('"')[1] for x in op.flags if x.startswith('@_silgen_name("'))
            bodies += (functions[symbol] for symbol in renamed if symbol in functions)
            if not bodies or any(map(_is_always_inlined, bodies)):
                return f"'{name}', which stops derivatives"
    return None


def _registers(op: _Declaration) -> bool:
    return any(flag.startswith("@derivative") for flag in op.flags)


def _stops(op: _Declaration) -> bool:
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
    return changes_argument or result is None or result[1] not in _WITHOUT_FLOATS


def _optimized_away(module: ModuleOp) -> str | None:
    declarations = list(declarations_in(module))
    for op in declarations:
        if _registers(op):
            return f"a function for which '{op.identifier.data}' is the registered derivative"
        if _stops(op):
            return f"'{op.identifier.data}', which stops derivatives"
    if sources := _swift_sources(module):
        return _stop_in_sources(sources, declarations)
    if _imports_in_vain(module, declarations):
        return "'withoutDerivative(at:)', since nothing else is left to need '_Differentiation'"
    return None


def _stop_in_sources(sources: Mapping[Path, bytes], declarations: list[_Declaration]) -> str | None:
    """SIL declares nothing that is local to a function."""
    declared = {op.identifier.data for op in declarations if "@noDerivative" in op.flags}
    for path, text in sources.items():
        if _STOP_CALL.search(text):
            return f"'withoutDerivative(at:)', which {path.name} calls"
        for name in map(bytes.decode, _STOP_DECLARATION.findall(text)):
            if name not in declared:
                return f"'{name}', which stops derivatives in {path.name}"
    return None


def _swift_sources(module: ModuleOp) -> Mapping[Path, bytes]:
    """The files that the SIL was made from, if all can be read. The stage's location names them."""
    stage = next(op for op in module.ops if isinstance(op, StageOp)).location
    if not (isinstance(stage, FusedLoc) and isa(stage.locations, ArrayAttr[FileLineColLoc])):
        return {}
    paths = [Path(place.filename.data) for place in stage.locations.data[1:]]
    try:
        if all(path.is_file() for path in paths):
            return {path: path.read_bytes() for path in paths}
    except OSError:
        pass
    return {}


def _imports_in_vain(module: ModuleOp, declarations: list[_Declaration]) -> bool:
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


def has_erased_nothing(module: ModuleOp) -> bool:
    """Whether the Swift source is there to show it."""
    has_source = is_optimized(module) and bool(_swift_sources(module))
    return has_source and _erased_anywhere(module) is None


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
