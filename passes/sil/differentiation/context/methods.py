"""For which parameters a protocol requirement or a class method is `@differentiable`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sil_dialect.declarations.ops import OtherDeclOp
from sil_dialect.mangling.labels import labels_of
from sil_dialect.ops.calls import ClassMethodOp, WitnessMethodOp
from sil_dialect.types.attributes import Member
from silad.passes.sil.differentiation.context.config import Part
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.editing.builder import function_type

Method = ClassMethodOp | WitnessMethodOp

_PARAMETER = re.compile(r"[(,]\s*(?:\w+\s+)?(\w+):")
_ATTRIBUTE = re.compile(
    r"@differentiable\(\s*reverse\s*"
    r"(?:,\s*wrt\s*:\s*(?:\((?P<list>[^)]*)\)|(?P<one>\w+))\s*)?\)"
)


def _from_tables(state: TransformState, op: Method, part: Part) -> Iterator[Member]:
    labels = op.member.labels
    for entry in state.methods[op.member.identifier]:
        plain = replace(entry.member, derivative="", parameters="", signature=None)
        if replace(plain, labels=labels) is op.member and entry.member.derivative == part:
            symbol = entry.function.string_value() if entry.function else ""
            if entry.may_have_type(op.formal_type) and labels in ("", labels_of(symbol)):
                yield replace(entry.member, labels=labels)


def _declaration(state: TransformState, member: Member) -> OtherDeclOp | None:
    """Unless it is overloaded."""
    owner = state.types.index.find(member.owner)
    members = owner.op.members.ops if owner and owner.op else ()
    named = [
        m for m in members if isinstance(m, OtherDeclOp) and m.identifier.data == member.identifier
    ]
    return named[0] if len(named) == 1 else None


def _from_declaration(state: TransformState, op: Method, part: Part) -> Iterator[Member]:
    """For a protocol to which nothing in this module conforms, or a class without its vtable."""
    declaration, type = _declaration(state, op.member), function_type(op.result)
    if declaration is None:
        return
    names = [*_PARAMETER.findall(declaration.text.data), "self"]
    for found in filter(None, map(_ATTRIBUTE.fullmatch, declaration.flags)):
        if listed := found["list"] or found["one"]:
            chosen = set(re.findall(r"\w+", listed))
            varies = [not chosen.isdisjoint((name, str(i))) for i, name in enumerate(names)]
        else:
            tangents = (state.types.tangent_type(s.type, type.signature) for s in type.parameters)
            varies = [tangent is not None for tangent in tangents]
        letters = "".join("S" if each else "U" for each in varies)
        yield replace(op.member, derivative=part, parameters=letters, signature=type.signature)


def derivative_members(state: TransformState, op: Method, part: Part) -> list[Member]:
    members = list(_from_tables(state, op, part))
    entries = state.methods[op.member.identifier]
    is_in_table = any(entry.member.owner == op.member.owner for entry in entries)
    if not members and (isinstance(op, WitnessMethodOp) or not is_in_table):
        members += _from_declaration(state, op, part)
    count = len(function_type(op.result).parameters)
    return [member for member in members if len(member.parameters) == count]


def sole_implementation(state: TransformState, op: ClassMethodOp) -> str | None:
    """
    A vtable has no derivative of a stored property's getter, nor of the initializer to which a
    convenience initializer delegates, but may have just one such function.
    """
    if op.member.accessor == "getter":
        found = state.callees.implementations(op.result) or [*set(state.callees.referenced_by(op))]
    elif op.member.accessor == "allocator" and not derivative_members(state, op, "vjp"):
        found = state.callees.implementations(op.result)
    else:
        return None
    is_plain = len(found) == 1 and found[0].function_type is op.result.type
    return found[0].sym_name.data if is_plain else None
