"""Calls of `@noDerivative` functions and computed properties."""

from collections.abc import Callable

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block

from ad_dialect.emit import Emitter
from ad_dialect.requests import OPAQUE
from sil_dialect.mangling.symbol import SymbolKind, readable_name, try_demangle
from sil_dialect.ops.symbols import FuncOp
from silad.lowering.sil_to_core.differentiation.stopping import stopped
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Argument, Call
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.model.boundary import holds_floats
from silad.lowering.swift_base.model.leaves import CORE_TYPES
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.values import Atom, Static, Value


def _is_function(function: FuncOp) -> bool:
    symbol = try_demangle(function.sym_name.data)
    return symbol is not None and symbol.kind is SymbolKind.FUNCTION


def is_nonvarying(b: ValueBuilder, function: FuncOp) -> bool:
    """Whether it is `@noDerivative`. A stored property's accessors are left to `stopping`."""
    if function.is_declaration or "autodiff.nonvarying" not in function.semantics:
        return False
    if "transparent" not in function.flags or b.program.source.body(function).calls:
        return True
    return _is_function(function)


def call_nonvarying(call: Call, function: FuncOp, body: Callable[[Call], None]) -> None:
    """
    The result is a constant, and so is what a function writes to an `inout` argument that does not
    vary. If that argument alone has numbers, its derivative passes through, as in Swift.
    """
    b = call.b
    numeric = [a.item for a in call.arguments if holds_floats(a.type)]
    mixes = len(numeric) > 1 and _is_function(function)
    before = [(item, item.load()) for item in numeric if mixes and isinstance(item, Place)]
    arguments = [Argument(a.item) for a in call.arguments]
    if any(place.type.counted for place, _ in before):
        # An array that is given a varied number in place would count as varied from the start.
        for argument in arguments:
            if isinstance(argument.item, Value):
                argument.item, argument.owned = stopped(b, b.copy(argument.item)), True
    inner = Call(b, arguments, call.result, call.error)

    def stop_writes() -> None:
        for place, old in before:
            _stop_changed_leaves(b, place, old, function)

    body(inner)
    for error in inner.each_throw():
        stop_writes()
        call.fail(error.atoms)
    result = inner.merged()
    stop_writes()
    call.finish(stopped(b, result).atoms)


def _stop_changed_leaves(b: ValueBuilder, place: Place, old: Value, function: FuncOp) -> None:
    for leaf, (type, former) in enumerate(zip(place.type.leaf_types, old.atoms)):
        current = place.read(leaf)
        if current == former or type.kind is TypeKind.ENUM or not holds_floats(type):
            continue
        constant = stopped(b, Value(type, (current,))).atoms[0]
        place.write(leaf, _unless_varied(b, type, former, constant, function))


def _unless_varied(
    b: ValueBuilder, type: Type, former: Atom, current: Atom, function: FuncOp
) -> Atom:
    """
    `current`, which has no derivative if `former` varies. Swift then ignores `@noDerivative` and
    differentiates the whole call, and which of the two was meant cannot be told.
    """
    if (
        isinstance(former, Static)
        or isinstance(current, Static)
        or former is b.zero(type.leaves[0])
    ):
        return current
    leaf = type.leaves[0]
    name = f"@noDerivative {readable_name(function.sym_name.data)}"
    opaque = b.program.declare("swift.unvaried", [leaf, leaf], [leaf], b.location, name)
    opaque.attributes[OPAQUE] = UnitAttr()
    opaque.body.add_block(block := Block(arg_types=[CORE_TYPES[leaf]] * 2))
    Emitter(block, None, b.location).insert(func.ReturnOp(block.args[1]))
    return b.call(opaque.sym_name.data, [former, current], [CORE_TYPES[leaf]])[0]
