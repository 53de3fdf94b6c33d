"""The operators of a mangled name that make names and types."""

import re
from collections.abc import Callable
from string import ascii_lowercase

from sil_dialect.mangling.abbreviations import MODULES, OPTIONAL, STANDARD_TYPES
from sil_dialect.mangling.identifiers import OPERATOR_CHARACTERS
from sil_dialect.mangling.machine import StackMachine
from sil_dialect.mangling.tree import TYPES, Node, Tag, identifier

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
            # Past the letters, the digits are an index and not a count.
            index = len(ascii_lowercase) + (int(count) + 1 if count else 0)
            count = ""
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


def pop_generic_arguments(machine: StackMachine) -> tuple[Node, ...]:
    machine.take_all(Tag.RETROACTIVE)
    levels = [Node(Tag.LIST, machine.take_all(TYPES))]
    while not machine.take(Tag.EMPTY_LIST):
        machine.pop(Tag.SEPARATOR, "generic arguments")
        levels.append(Node(Tag.LIST, machine.take_all(TYPES)))
    return tuple(reversed(levels))


@operator(r"G")
def _bound_generic(machine: StackMachine, _: str) -> Node:
    levels = pop_generic_arguments(machine)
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
        arguments = pop_generic_arguments(machine)
        substitutions += [machine.pop(Tag.SIGNATURE, "a generic signature"), *arguments]
    if machine.accept("I"):
        substitutions[:0] = pop_generic_arguments(machine)
    signature = machine.take_optional(Tag.SIGNATURE)
    machine.read(r"P?e?[AN]?O?[dlfr]?[ygxt]")
    if machine.read(r"z[BC]|[BCMJOKVW]?")[0].startswith("z"):
        machine.read_characters(machine.read_number())
    groups = machine.read(_CONVENTIONS).groups("")
    count = len(re.sub("[wTILYz]", "", "".join(groups)))
    components = reversed([machine.pop_type() for _ in range(count)])
    conventions = machine.text[start : machine.position - 1]
    return Node(Tag.LOWERED_FUNCTION_TYPE, (*components, *signature, *substitutions), conventions)
