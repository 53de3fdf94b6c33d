"""The arithmetic that Swift synthesizes for a struct, of which hand-written SIL has no bodies."""

from sil_dialect.declarations.ops import OtherDeclOp
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value


def _is_synthesized(type: Type, name: str) -> bool:
    """Whether neither the struct nor one of the program's protocols declares such a member."""
    context = type.table.context
    if not type.is_own or context.kind(type.swift) != "struct":
        return False
    protocols = map(context.index.find, context.protocols(type.swift, None))
    owners = (context.declaration(type.swift), *protocols)
    bodies = (body for owner in owners if owner and owner.is_own for body in owner.bodies)
    members = (member for body in bodies for member in body.members.ops)
    return not any(isinstance(m, OtherDeclOp) and m.identifier.data == name for m in members)


@function("zero", on="AdditiveArithmetic", when=lambda c: _is_synthesized(c.result, "zero"))
def zero(c: Context) -> None:
    c.returns(*(c.method(f.type, "AdditiveArithmetic.zero.getter") for f in c.result.fields))


def _arithmetic(operator: str) -> None:
    @function(
        f"{operator}(_:_:)",
        on="AdditiveArithmetic",
        when=lambda c, x, y: _is_synthesized(c.result, operator),
    )
    def by_fields(c: Context, x: Value, y: Value) -> None:
        requirement = f"AdditiveArithmetic.{operator}"
        c.returns(*(c.method(f.type, requirement, x[f.name], y[f.name]) for f in c.result.fields))


_arithmetic("+")
_arithmetic("-")
