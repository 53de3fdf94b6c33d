"""From a mangled name to its tree: the operators for declarations and globals, and the loop."""

import re
from collections.abc import Callable

from sil_dialect.mangling.generic_operators import pop_member_name
from sil_dialect.mangling.machine import MAX_LENGTH, StackMachine
from sil_dialect.mangling.spelling import parameters_of
from sil_dialect.mangling.tree import ENTITIES, TYPES, ManglingError, Node, Tag, identifier
from sil_dialect.mangling.type_operators import INDEX, OPERATORS, function_type, operator, pop_list

PREFIXES = ("$s", "$S", "$e")
_SYMBOLS = ENTITIES | TYPES | {Tag.GLOBAL, Tag.OPAQUE_DECLARATION}


def _pop_labels(machine: StackMachine, type: Node) -> Node:
    count = len(parameters_of(type))
    if machine.take(Tag.EMPTY_LIST):
        return Node(Tag.LIST, (identifier("_"),) * count)
    labels = [machine.pop((Tag.IDENTIFIER, Tag.SEPARATOR), "a label") for _ in range(count)]
    return Node(Tag.LIST, tuple(identifier(label.text or "_") for label in reversed(labels)))


def _pop_declaration(
    machine: StackMachine, tag: Tag, type: Node, name: str = "", text: str = ""
) -> Node:
    labels = _pop_labels(machine, type)
    declared = identifier(name) if name else machine.pop_name()
    return Node(tag, (machine.pop_context(), declared, labels, type), text)


@operator(r"F")
def _function(machine: StackMachine, _: str) -> Node:
    signature = machine.take(Tag.SIGNATURE)
    type = function_type(machine, "c")
    if signature:
        type = Node(Tag.GENERIC_TYPE, (type, signature))
    return _pop_declaration(machine, Tag.FUNCTION, type)


@operator(r"f[Cc]")
def _initializer(machine: StackMachine, code: str) -> Node:
    machine.take(Tag.FILE_DISCRIMINATOR)
    return _pop_declaration(machine, Tag.INITIALIZER, machine.pop_type(), "init", code)


@operator(r"[vi](?:[msgGwWrMpxybzi]|[al][uOop])")
def _storage(machine: StackMachine, code: str) -> Node:
    if code[0] == "v":
        storage = _pop_declaration(machine, Tag.VARIABLE, machine.pop_type())
    else:
        machine.take(Tag.FILE_DISCRIMINATOR)
        storage = _pop_declaration(machine, Tag.SUBSCRIPT, machine.pop_type(), "subscript")
    return storage if code[1] == "p" else Node(Tag.ATTACHED, (storage,), code[1])


@operator(r"f[UuAiPFWDZdEe]")
def _attached(machine: StackMachine, code: str) -> Node:
    numbers = (machine.read_index(),) if code in ("fU", "fu", "fA") else ()
    type = machine.take_optional(TYPES) if code in ("fU", "fu") else ()
    return Node(Tag.ATTACHED, (machine.pop_context(), *type), code, numbers)


@operator(r"Z")
def _static(machine: StackMachine, _: str) -> Node:
    return Node(Tag.STATIC, (machine.pop(ENTITIES, "a declaration"),))


def _pop_conformance(machine: StackMachine) -> tuple[Node, ...]:
    signature = machine.take_optional(Tag.SIGNATURE)
    module = machine.pop_module()
    protocol = machine.pop_protocol()
    return (Node(Tag.CONFORMANCE, (machine.pop_type(), protocol, module, *signature)),)


def _pop_member_path(machine: StackMachine) -> tuple[Node, ...]:
    return machine.take_optional(Tag.GENERIC_PARAMETER) or (pop_list(machine, pop_member_name),)


def _pop_everything(machine: StackMachine) -> tuple[Node, ...]:
    nodes, machine.stack = machine.stack, []
    return tuple(nodes)


_OPERANDS: dict[str, Callable[[StackMachine], tuple[Node, ...]]] = {
    "symbol": lambda machine: (machine.pop(_SYMBOLS, "a symbol"),),
    "symbol?": lambda machine: machine.take_optional(_SYMBOLS),
    "type": lambda machine: (machine.pop_type(),),
    "type*": lambda machine: machine.take_all(TYPES),
    "types": lambda machine: (pop_list(machine, StackMachine.pop_type),),
    "protocol": lambda machine: (machine.pop_protocol(),),
    "context": lambda machine: (machine.pop_context(),),
    "signature?": lambda machine: machine.take_optional(Tag.SIGNATURE),
    "conformance": _pop_conformance,
    "member": lambda machine: (pop_member_name(machine),),
    "path": _pop_member_path,
    "...": _pop_everything,
}

_SUBSETS = r"[SU]+p[SU]+r"
_GLOBALS = {
    rf"TJV?[frdp]{_SUBSETS}|WJ[frdl]{_SUBSETS}": "symbol signature?",
    rf"TJS[frdp]{_SUBSETS}[SU]+P": "symbol? type",
    r"TJO[frdp]|T[Rr]": "type type signature?",
    r"Ty": "type type type signature?",
    r"TW": "conformance symbol",
    r"TV": "symbol symbol",
    r"TU": "symbol type",
    r"Tk(?:mu|MA)|T[Kk]q?": "symbol signature? type*",
    r"T[Hh]q?": "type* signature?",
    r"T(?:t[0-9]*)*[gGB]q?a?[0-9]|T[si]q?a?[0-9]": "symbol types",
    r"T[pP]q?a?[0-9]": "symbol type",
    r"Tf\w+": "...",
    rf"T[AajqOoDdEFIuXmcSC]|Tw[SbBcd]|T[QY]{INDEX}|Tv{INDEX}r?|Te[a-z]+_": "symbol",
    r"M[KJNzqQghV]|H[Fo]|Wv[di]|WC": "symbol",
    r"[ND]|M[fPaLriIlmnuUstoFBCDb]|Hn|WV|w[a-zA-Z]{2}": "type",
    r"M[pS]|WS|Hr|TL": "protocol",
    r"M[cA]|Hc|W[PaGprI]": "conformance",
    r"W[Ll]": "type conformance",
    r"Wb": "conformance protocol",
    r"WT": "conformance path protocol",
    r"T[nN]": "type path protocol",
    r"Tb": "type protocol",
    r"T[lM]": "member",
    r"MX[MEX]": "context",
    r"WO[a-zA-Z]|W[Zz]": "...",
}
"""The operands of each global, in the order in which they are mangled."""


def _register_global(pattern: str, operands: str) -> None:
    @operator(pattern)
    def _(machine: StackMachine, code: str) -> Node:
        popped = [_OPERANDS[operand](machine) for operand in reversed(operands.split())]
        return Node(Tag.GLOBAL, tuple(node for nodes in reversed(popped) for node in nodes), code)


for _pattern, _operands in _GLOBALS.items():
    _register_global(_pattern, _operands)

_ANY_OPERATOR = re.compile("|".join(f"({pattern})" for pattern, _ in OPERATORS))


def run(name: str) -> StackMachine:
    """The state after all of `name`, whose stack holds just the name's tree."""
    if not name.startswith(PREFIXES):
        raise ManglingError("a mangled name starts with '$s'")
    if len(name) > MAX_LENGTH:
        raise ManglingError(f"a mangled name has at most {MAX_LENGTH} characters")
    # The linker and LLVM append suffixes such as `.resume.0`.
    machine = StackMachine(name.partition(".")[0], len("$s"))
    if not re.fullmatch(r"[\w$]*", machine.text, re.ASCII):
        raise ManglingError("a mangled name has only ASCII letters, digits, '_' and '$'")
    while machine.position < len(machine.text):
        found = machine.read(_ANY_OPERATOR)
        assert found.lastindex is not None
        _, action = OPERATORS[found.lastindex - 1]
        machine.push(action(machine, found[0]))
    if len(machine.stack) != 1 or machine.stack[0].tag not in _SYMBOLS:
        raise machine.error("the name is incomplete")
    return machine


def parse(name: str) -> Node:
    return run(name).stack[0]
