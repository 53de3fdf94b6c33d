"""The operators of a mangled name that make names, types and generic signatures."""

import re
from collections.abc import Callable

from sil_dialect.mangling.abbreviations import MODULES, OPTIONAL, STANDARD_TYPES
from sil_dialect.mangling.identifiers import OPERATOR_CHARACTERS
from sil_dialect.mangling.machine import StackMachine
from sil_dialect.mangling.tree import ENTITIES, TYPES, Node, Tag, generic_parameter, identifier

Action = Callable[[StackMachine, str], Node]
"""Given the operator's text, pops its operands and gives the node to push."""

OPERATORS: list[tuple[str, Action]] = []
"""Regular expressions for the operators, each with its action. The first match counts."""


def operator(pattern: str) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        OPERATORS.append((pattern, action))
        return action

    return register


INDEX = r"[0-9]{0,9}_"


def pop_list(machine: StackMachine, pop_item: Callable[[StackMachine], Node]) -> Node:
    """Either `y`, or items with `_` after the first."""
    items: list[Node] = []
    done = machine.take(Tag.EMPTY_LIST)
    while not done:
        done = machine.take(Tag.SEPARATOR)
        items.append(pop_item(machine))
    return Node(Tag.LIST, tuple(reversed(items)))


# Names


@operator(r"[y_d]")
def _punctuation(_: StackMachine, code: str) -> Node:
    return Node({"y": Tag.EMPTY_LIST, "_": Tag.SEPARATOR, "d": Tag.VARIADIC}[code])


@operator(r"(?=[0-9])")
def _identifier(machine: StackMachine, _: str) -> Node:
    return machine.remember(identifier(machine.read_identifier()))


@operator(r"o[ipP]")
def _operator_name(machine: StackMachine, code: str) -> Node:
    letters = machine.pop(Tag.IDENTIFIER, "an operator").text
    fixity = {"oi": "infix", "op": "prefix", "oP": "postfix"}[code]
    return Node(Tag.OPERATOR, (identifier(fixity),), letters.translate(OPERATOR_CHARACTERS))


@operator(r"Ll")
def _file_discriminator(machine: StackMachine, _: str) -> Node:
    return Node(Tag.FILE_DISCRIMINATOR, (machine.pop(Tag.IDENTIFIER, "a file"),))


@operator(rf"L(?:[La-jA-J]|{INDEX})")
def _discriminated_name(machine: StackMachine, code: str) -> Node:
    file = (machine.pop(Tag.IDENTIFIER, "a file"),) if code == "LL" else ()
    return Node(Tag.DISCRIMINATED_NAME, (machine.pop_name(), *file), code)


@operator(r"s|S[oC]")
def _known_module(_: StackMachine, code: str) -> Node:
    return MODULES[code]


@operator(r"A")
def _back_reference(machine: StackMachine, _: str) -> Node:
    while True:
        count, letter = machine.read(r"([0-9]{0,9})([a-zA-Z_])").groups()
        if letter == "_":
            index, count = 26 + (int(count) + 1 if count else 0), ""
        else:
            index = ord(letter.lower()) - ord("a")
        if index >= len(machine.substitutions):
            raise machine.error("reference to an unknown substitution")
        node = machine.substitutions[index]
        machine.push(node, max(int(count or 1), 1) - 1)
        if not letter.islower():
            return node
        machine.push(node)


# Nominal types


@operator(r"Sg")
def _optional(machine: StackMachine, _: str) -> Node:
    arguments = Node(Tag.LIST, (machine.pop_type(),))
    return machine.remember(Node(Tag.BOUND_GENERIC, (OPTIONAL, arguments)))


@operator(r"S")
def _standard_type(machine: StackMachine, _: str) -> Node:
    count, code = machine.read(r"([0-9]{0,9})(c?[a-zA-Z])").groups()
    if code not in STANDARD_TYPES:
        raise machine.error("unknown standard type")
    machine.push(STANDARD_TYPES[code], max(int(count or 1), 1) - 1)
    return STANDARD_TYPES[code]


@operator(r"[VCOPa]|XY")
def _nominal(machine: StackMachine, code: str) -> Node:
    name = machine.pop_name()
    return machine.remember(Node(Tag.NOMINAL, (machine.pop_context(), name), code))


@operator(r"E")
def _extension(machine: StackMachine, _: str) -> Node:
    signature = machine.take_optional(Tag.SIGNATURE)
    module = machine.pop_module()
    return Node(Tag.EXTENSION, (machine.pop_type(), module, *signature))


def _pop_generic_arguments(machine: StackMachine) -> tuple[Node, ...]:
    machine.take_all(Tag.RETROACTIVE)
    levels = [Node(Tag.LIST, machine.take_all(TYPES))]
    while not machine.take(Tag.EMPTY_LIST):
        machine.pop(Tag.SEPARATOR, "generic arguments")
        levels.append(Node(Tag.LIST, machine.take_all(TYPES)))
    return tuple(reversed(levels))


@operator(r"G")
def _bound_generic(machine: StackMachine, _: str) -> Node:
    levels = _pop_generic_arguments(machine)
    return machine.remember(Node(Tag.BOUND_GENERIC, (machine.pop_type(), *levels)))


# Structural types


@operator(rf"B[bBcDedIjPOoptwA]|B[fi][0-9]+_|Xe|Q[ru]|Q[RU]{INDEX}|\$n?{INDEX}")
def _leaf_type(_: StackMachine, code: str) -> Node:
    return Node(Tag.OTHER_TYPE, text=code)


@operator(rf"[mzhn]|Y[kitug]|X[ouwbDpF]|X[Mm][tTo]|XS[qap]|Bv[0-9]+_|Qe{INDEX}")
def _modified_type(machine: StackMachine, code: str) -> Node:
    return Node(Tag.OTHER_TYPE, (machine.pop_type(),), code)


@operator(r"BV|Qp|XS[DA]")
def _type_pair(machine: StackMachine, code: str) -> Node:
    second = machine.pop_type()
    return Node(Tag.OTHER_TYPE, (machine.pop_type(), second), code)


@operator(r"Xx|QP|QS[id]")
def _box_or_pack(machine: StackMachine, code: str) -> Node:
    return Node(Tag.OTHER_TYPE, (pop_list(machine, StackMachine.pop_type),), code)


@operator(r"XX")
def _generic_box(machine: StackMachine, code: str) -> Node:
    signature = machine.pop(Tag.SIGNATURE, "a generic signature")
    arguments = pop_list(machine, StackMachine.pop_type)
    return Node(
        Tag.OTHER_TYPE, (pop_list(machine, StackMachine.pop_type), arguments, signature), code
    )


def _pop_element(machine: StackMachine) -> Node:
    variadic = "d" if machine.take(Tag.VARIADIC) else ""
    label = machine.take_optional(Tag.IDENTIFIER)
    return Node(Tag.ELEMENT, (machine.pop_type(), *label), variadic)


@operator(r"t")
def _tuple(machine: StackMachine, _: str) -> Node:
    return Node(Tag.TUPLE, pop_list(machine, _pop_element).children)


@operator(r"p|X[lc]")
def _existential(machine: StackMachine, code: str) -> Node:
    superclass = (machine.pop_type(),) if code == "Xc" else ()
    return Node(Tag.EXISTENTIAL, (pop_list(machine, StackMachine.pop_protocol), *superclass), code)


@operator(r"XP")
def _constrained_existential(machine: StackMachine, code: str) -> Node:
    requirements = pop_list(machine, lambda m: m.pop(Tag.REQUIREMENT, "a requirement"))
    return Node(Tag.OTHER_TYPE, (machine.pop_type(), requirements), code)


@operator(r"K|Y[abATC]|Yj[frdl]|Y[cK]")
def _effect(machine: StackMachine, code: str) -> Node:
    return Node(Tag.EFFECT, (machine.pop_type(),) if code in ("Yc", "YK") else (), code)


@operator(r"c|X[fUKBLCAEO]|Xz[BC]")
def function_type(machine: StackMachine, code: str) -> Node:
    if code.startswith("Xz"):
        length = machine.read_number()
        code += f"{length}{machine.read_characters(length)}"
    effects = machine.take_all(Tag.EFFECT)
    parameters, result = (
        Node(Tag.TUPLE) if machine.take(Tag.EMPTY_LIST) else machine.pop_type() for _ in range(2)
    )
    return Node(Tag.FUNCTION_TYPE, (result, parameters, *effects), code)


_CONVENTIONS = re.compile(
    r"""[AIG]? h? H? T?
    (?P<parameters> (?:[iclbnXxygevpm]w?T?I?L?)* )
    (?P<results> (?:[roduaklgm]w?)* )
    (?P<yields> (?:Y[iclbnXxygevpm])* )
    (?P<error> z[roduak] )? _""",
    re.VERBOSE,
)


@operator(r"I")
def _lowered_function_type(machine: StackMachine, _: str) -> Node:
    start = machine.position
    substitutions: list[Node] = []
    if machine.accept("s"):
        arguments = _pop_generic_arguments(machine)
        substitutions += [machine.pop(Tag.SIGNATURE, "a generic signature"), *arguments]
    if machine.accept("I"):
        substitutions[:0] = _pop_generic_arguments(machine)
    signature = machine.take_optional(Tag.SIGNATURE)
    machine.read(r"P?e?[AN]?O?[dlfr]?[ygxt]")
    if machine.read(r"z[BC]|[BCMJOKVW]?")[0].startswith("z"):
        machine.read_characters(machine.read_number())
    groups = machine.read(_CONVENTIONS).groups("")
    count = len(re.sub("[wTILYz]", "", "".join(groups)))
    components = reversed([machine.pop_type() for _ in range(count)])
    conventions = machine.text[start : machine.position - 1]
    return Node(Tag.LOWERED_FUNCTION_TYPE, (*components, *signature, *substitutions), conventions)


# Generics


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
    levels = _pop_generic_arguments(machine)
    declaration = machine.pop(Tag.OPAQUE_DECLARATION, "an opaque type")
    return machine.remember(Node(Tag.OTHER_TYPE, (declaration, *levels), code))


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
"""What follows `R` when the subject is a parameter, a member, a nested member, a back-reference."""

_RELATION_FORMS = {
    f"R{letter}": (relation, form)
    for relation, letters in RELATIONS.items()
    for form, letter in enumerate(letters)
}


@operator(r"R[pPQbcCBstTSlmMLijJIhvV]?")
def _requirement(machine: StackMachine, code: str) -> Node:
    relation, form = _RELATION_FORMS[code]
    numbers = (machine.read_index(),) if relation == "inverse" else ()
    subject = machine.pop_type() if form == 3 else _read_generic_parameter(machine)
    if form in (1, 2):
        subject = _pop_member(machine, subject, nested=form == 2)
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


# Conformances of generic arguments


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
