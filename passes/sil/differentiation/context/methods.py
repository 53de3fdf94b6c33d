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


def _from_tables(state: TransformState, op: Method, part: Part) -> Iterator[Member]:
    labels = op.member.labels
    for entry in state.methods[op.member.identifier]:
        plain = replace(entry.member, derivative="", parameters="", signature=None)
        if replace(plain, labels=labels) is op.member and entry.member.derivative == part:
            symbol = entry.function.string_value() if entry.function else ""
            if entry.may_have_type(op.formal_type) and labels in ("", labels_of(symbol)):
                yield replace(entry.member, labels=labels)


def _from_declaration(state: TransformState, op: WitnessMethodOp, part: Part) -> Iterator[Member]:
    """For a protocol to which nothing in this module conforms, and which so has no table."""
    protocol = state.types.index.find(op.member.owner)
    members = protocol.op.members.ops if protocol and protocol.op else ()
    named = [
        m
        for m in members
        if isinstance(m, OtherDeclOp) and m.identifier.data == op.member.identifier
    ]
    if len(named) != 1:
        return
    names = [*re.findall(r"[(,] ?(?:\w+ )?(\w+): ", named[0].text.data), "self"]
    for flag in named[0].flags:
        if found := re.match(r"@differentiable\(reverse, wrt: (?:\((.*?)\)|(\w+))\)", flag):
            chosen = (found[1] or found[2]).split(", ")
            letters = "".join("S" if name in chosen else "U" for name in names)
            signature = function_type(op.result).signature
            yield replace(op.member, derivative=part, parameters=letters, signature=signature)


def derivative_members(state: TransformState, op: Method, part: Part) -> list[Member]:
    members = list(_from_tables(state, op, part))
    if not members and isinstance(op, WitnessMethodOp):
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
