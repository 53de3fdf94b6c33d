"""The operators of a mangled name for generic parameters, signatures and conformances."""

from enum import IntEnum

from sil_dialect.mangling.machine import StackMachine
from sil_dialect.mangling.tree import ENTITIES, Node, Tag, generic_parameter, identifier
from sil_dialect.mangling.type_operators import INDEX, operator, pop_generic_arguments, pop_list


def _read_generic_parameter(machine: StackMachine) -> Node:
    if machine.accept("d"):
        return generic_parameter(machine.read_index() + 1, machine.read_index())
    if machine.accept("z") or machine.accept("s"):
        return generic_parameter(0, 0)
    return generic_parameter(0, machine.read_index() + 1)


@operator(r"[xq]")
def _generic_parameter(machine: StackMachine, code: str) -> Node:
    return generic_parameter(0, 0) if code == "x" else _read_generic_parameter(machine)


def pop_member_name(machine: StackMachine) -> Node:
    protocol = machine.take_optional(Tag.NOMINAL)
    return Node(Tag.LIST, (machine.pop(Tag.IDENTIFIER, "an associated type"), *protocol))


def _pop_member(machine: StackMachine, base: Node | None, nested: bool) -> Node:
    names = pop_list(machine, pop_member_name).children if nested else (pop_member_name(machine),)
    member = base or machine.pop_type()
    for name in names:
        member = Node(Tag.MEMBER, (member, *name.children))
    return machine.remember(member)


@operator(r"Q[xyzXYZa]")
def _member(machine: StackMachine, code: str) -> Node:
    base = None
    if code in ("Qz", "QZ"):
        base = generic_parameter(0, 0)
    elif code in ("Qy", "QY"):
        base = _read_generic_parameter(machine)
    return _pop_member(machine, base, nested=code.isupper())


@operator(r"QO")
def _opaque_declaration(machine: StackMachine, _: str) -> Node:
    return Node(Tag.OPAQUE_DECLARATION, (machine.pop(ENTITIES, "a declaration"),))


@operator(rf"Qo{INDEX}")
def _opaque_type(machine: StackMachine, code: str) -> Node:
    levels = pop_generic_arguments(machine)
    declaration = machine.pop(Tag.OPAQUE_DECLARATION, "an opaque type")
    return machine.remember(Node(Tag.OTHER_TYPE, (declaration, *levels), code))


class Subject(IntEnum):
    """How the subject of a requirement is mangled."""

    PARAMETER = 0
    MEMBER = 1
    NESTED_MEMBER = 2
    BACK_REFERENCE = 3


RELATIONS = {
    "conforms": ("", "p", "P", "Q"),
    "inherits": ("b", "c", "C", "B"),
    "equals": ("s", "t", "T", "S"),
    "layout": ("l", "m", "M", "L"),
    "inverse": ("i", "j", "J", "I"),
    "shape": ("h",),
    "pack": ("v",),
    "value": ("V",),
}
"""What follows `R`, for each form of `Subject`."""

_RELATION_FORMS = {
    f"R{letter}": (relation, Subject(form))
    for relation, letters in RELATIONS.items()
    for form, letter in enumerate(letters)
}


@operator(r"R[pPQbcCBstTSlmMLijJIhvV]?")
def _requirement(machine: StackMachine, code: str) -> Node:
    relation, form = _RELATION_FORMS[code]
    numbers = (machine.read_index(),) if relation == "inverse" else ()
    if form is Subject.BACK_REFERENCE:
        subject = machine.pop_type()
    else:
        subject = _read_generic_parameter(machine)
    if form in (Subject.MEMBER, Subject.NESTED_MEMBER):
        subject = _pop_member(machine, subject, nested=form is Subject.NESTED_MEMBER)
    match relation:
        case "conforms":
            constraint = (machine.pop_protocol(),)
        case "layout":
            layout = machine.read(rf"[NRTCDUB]|[emS]{INDEX}|[EM]{INDEX}{INDEX}")[0]
            constraint = (identifier(layout),)
        case "inverse" | "pack":
            constraint = ()
        case _:
            constraint = (machine.pop_type(),)
    return Node(Tag.REQUIREMENT, (subject, *constraint), relation, numbers)


@operator(r"[lr]")
def _signature(machine: StackMachine, code: str) -> Node:
    counts = [1] if code == "l" else []
    while code == "r" and not machine.accept("l"):
        counts.append(0 if machine.accept("z") else machine.read_index() + 1)
    return Node(Tag.SIGNATURE, machine.take_all(Tag.REQUIREMENT), numbers=tuple(counts))


@operator(r"u")
def _generic_type(machine: StackMachine, _: str) -> Node:
    signature = machine.pop(Tag.SIGNATURE, "a generic signature")
    return Node(Tag.GENERIC_TYPE, (machine.pop_type(), signature))


def _pop_path(machine: StackMachine) -> Node:
    return machine.pop(Tag.CONFORMANCE_PATH, "a conformance")


@operator(r"H[Pp]")
def _conformance_reference(machine: StackMachine, code: str) -> Node:
    return Node(Tag.CONFORMANCE, (machine.pop_protocol(),), code)


@operator(r"HC")
def _concrete_conformance(machine: StackMachine, code: str) -> Node:
    conditions = pop_list(machine, _pop_path)
    reference = machine.take_optional(Tag.CONFORMANCE)
    reference = reference or (machine.pop_module(), machine.pop_protocol())
    return Node(Tag.CONFORMANCE_PATH, (machine.pop_type(), *reference, conditions), code)


@operator(rf"H[DIA]{INDEX}|H[OX]")
def _dependent_conformance(machine: StackMachine, code: str) -> Node:
    step = code[1]
    if step == "X":
        return Node(Tag.CONFORMANCE_PATH, (pop_list(machine, _pop_path),), code)
    parts = [machine.pop_protocol()] if step in "DIA" else []
    parts += [machine.pop_type()] if step in "DAO" else []
    parts += [_pop_path(machine)] if step in "IAO" else []
    return Node(Tag.CONFORMANCE_PATH, tuple(reversed(parts)), code)


@operator(rf"g{INDEX}")
def _retroactive_conformance(machine: StackMachine, code: str) -> Node:
    return Node(Tag.RETROACTIVE, (_pop_path(machine),), code)
