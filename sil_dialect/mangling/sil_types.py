"""From SIL's types and generic signatures to the trees that are mangled."""

from collections import Counter

from xdsl.ir import Operation

from sil_dialect import types as swift
from sil_dialect.declarations.ops import TypeDeclOp
from sil_dialect.mangling.nominals import Nominals
from sil_dialect.mangling.protocols import Protocols
from sil_dialect.mangling.tree import Node, Tag, generic_parameter, identifier, module, nominal
from sil_dialect.ops.symbols import functions_of
from sil_dialect.types import GenericSignature, SwiftType
from sil_dialect.types.functions import FormalFunctionType, FunctionType, Slot
from sil_dialect.typesystem.context import TypeContext

_KINDS = {"class": "C", "actor": "C", "enum": "O", "protocol": "P"}
_BUILTINS = {
    "RawPointer": "Bp",
    "NativeObject": "Bo",
    "BridgeObject": "Bb",
    "Word": "Bw",
    "IntLiteral": "BI",
    **{f"Int{bits}": f"Bi{bits}_" for bits in (1, 8, 16, 32, 64, 128)},
    **{f"FPIEEE{bits}": f"Bf{bits}_" for bits in (16, 32, 64, 80, 128)},
}
_METATYPES = {None: "m", "thin": "XMt", "thick": "XMT"}
_EXISTENTIAL_METATYPES = {None: "Xp", "thin": "Xmt", "thick": "XmT"}
_DIFFERENTIABILITY = {None: "", "reverse": "r", "_forward": "f", "_linear": "l"}
_CALLEES = {
    "callee_guaranteed": "g",
    "callee_unowned": "y",
    "callee_owned": "x",
    "method": "tM",
    "c": "tC",
}
_COROUTINES = {None: "", "yield_once": "A", "yield_once_2": "I", "yield_many": "G"}
_PARAMETERS = {
    "in": "i",
    "in_guaranteed": "n",
    "inout": "l",
    "inout_aliasable": "b",
    "owned": "x",
    "guaranteed": "g",
}
_RESULTS = {"out": "r", "error_indirect": "r", "owned": "o", "error": "o"}
_RELATION_ORDER = ("inherits", "conforms", "layout", "equals", "inverse")


def _other(code: str, *children: Node) -> Node:
    return Node(Tag.OTHER_TYPE, children, code)


def _subject_order(subject: SwiftType) -> tuple[int, int, int, tuple[str, ...]]:
    """Swift's order of type parameters: shorter first, then by parameter, then by name."""
    names: list[str] = []
    while isinstance(subject, swift.DependentMember):
        names.insert(0, subject.member)
        subject = subject.base
    if isinstance(subject, swift.GenericParameter):
        return len(names), subject.depth, subject.index, tuple(names)
    return len(names), 0, 0, tuple(names)


class TypeEncoder:
    def __init__(self, module: Operation):
        self.types = TypeContext.of(module)
        self.nominals = Nominals(functions_of(module))
        self._protocols = Protocols(self.types)
        self._declared = {
            op.identifier.data
            for op in module.regions[0].ops
            if isinstance(op, TypeDeclOp) and op.kind.data != "extension"
        }

    def _nominal(self, type: swift.NominalType) -> Node:
        kind = _KINDS.get(self.types.kind(type) or "", "V")
        return self.nominals.find(type.path, kind, type.path.split(".")[0] not in self._declared)

    def type(self, type: SwiftType, scope: GenericSignature | None, qualify: bool = True) -> Node:
        """Unless `qualify`, an associated type names its protocol only where that is ambiguous."""

        def encode(part: SwiftType) -> Node:
            return self.type(part, scope, qualify)

        match type:
            case swift.NominalType():
                levels: list[Node] = []
                level: swift.NominalType | None = type
                while level:
                    levels.insert(0, Node(Tag.LIST, tuple(map(encode, level.arguments))))
                    level = level.parent
                declaration = self._nominal(type)
                is_generic = any(level.children for level in levels)
                return (
                    Node(Tag.BOUND_GENERIC, (declaration, *levels)) if is_generic else declaration
                )
            case swift.GenericParameter():
                return generic_parameter(type.depth, type.index)
            case swift.DependentMember() if isinstance(_root(type), swift.GenericParameter):
                parts = [encode(type.base), identifier(type.member)]
                if qualify or len(self._protocols.required(type.base, scope)) > 1:
                    declaring = self._protocols.declaring(type, scope)
                    parts += [self._nominal(declaring)] if declaring else []
                return Node(Tag.MEMBER, tuple(parts))
            case swift.TupleType():
                labels = type.labels or ("",) * len(type.elements)
                return Node(Tag.TUPLE, tuple(map(_element, map(encode, type.elements), labels)))
            case swift.MetatypeType():
                codes = _EXISTENTIAL_METATYPES if type.existential else _METATYPES
                return _other(codes.get(type.representation, "XMo"), encode(type.instance))
            case swift.BuiltinType() if type.identifier in _BUILTINS:
                return _other(_BUILTINS[type.identifier])
            case swift.BoxType():
                content = (
                    _other("z", encode(type.content)) if type.mutable else encode(type.content)
                )
                return _other("Xx", Node(Tag.LIST, (content,)))
            case swift.ExistentialType() if all(map(self._protocols.is_plain, type.members)):
                return Node(
                    Tag.EXISTENTIAL, (Node(Tag.LIST, tuple(map(encode, type.members))),), "p"
                )
            case FormalFunctionType():
                return self._formal_function(type, scope)
            case FunctionType():
                return self._lowered_function(type, scope)
            case _:
                # Only the names of thunks can have such types, and these need only be distinct.
                return nominal(module("__SIL"), type.spelling, "V")

    def _formal_function(self, type: FormalFunctionType, scope: GenericSignature | None) -> Node:
        parameters: list[Node] = []
        for slot in type.parameters:
            node = self.type(slot.type, scope)
            node = _other("Yk", node) if slot.no_derivative else node
            parameters.append(_other("z", node) if slot.is_inout else node)
        inputs = Node(Tag.TUPLE, tuple(map(_element, parameters)))
        if len(parameters) == 1 and parameters[0].tag is not Tag.TUPLE:
            inputs = parameters[0]
        differentiability = _DIFFERENTIABILITY.get(type.differentiability, "d")
        codes = [
            "Ya" if type.is_async else "",
            "K" if type.error else "",
            f"Yj{differentiability}" if differentiability else "",
        ]
        effects = [Node(Tag.EFFECT, text=code) for code in codes if code]
        return Node(Tag.FUNCTION_TYPE, (self.type(type.result, scope), inputs, *effects), "c")

    def _lowered_function(self, type: FunctionType, scope: GenericSignature | None) -> Node:
        def letter(slot: Slot, letters: dict[str, str], default: str) -> str:
            return letters.get(slot.convention, default) + ("w" if slot.no_derivative else "")

        errors = (type.error,) if type.error else ()
        is_witness = type.representation.startswith("witness_method")
        conventions = [
            "s" if type.pattern else "",
            "" if type.noescape else "e",
            _DIFFERENTIABILITY.get(type.differentiability, "d"),
            _CALLEES.get(type.representation, "tW" if is_witness else "t"),
            _COROUTINES[type.coroutine],
            "h" if "@Sendable" in type.attributes else "",
            "H" if type.is_async else "",
            *(letter(slot, _PARAMETERS, "y") for slot in type.parameters),
            *(letter(slot, _RESULTS, "d") for slot in type.results),
            *("Y" + _PARAMETERS.get(slot.convention, "y") for slot in type.yields),
            *("z" + _RESULTS.get(slot.convention, "d") for slot in errors),
        ]
        outer = type.signature or scope
        slots = (*type.parameters, *type.results, *type.yields, *errors)
        parts = [self.type(slot.type, type.pattern or outer) for slot in slots]
        if type.signature:
            parts.append(self.signature(type.signature))
        if type.pattern:
            arguments = tuple(self.type(argument, outer) for argument in type.pattern_arguments)
            parts += [self.signature(type.pattern, is_pattern=True), Node(Tag.LIST, arguments)]
        return Node(Tag.LOWERED_FUNCTION_TYPE, tuple(parts), "".join(conventions))

    def _requirement(self, requirement: swift.Requirement, scope: GenericSignature) -> Node:
        subject = self.type(requirement.subject, scope, qualify=False)
        constraint = requirement.constraint
        if requirement.relation == "==":
            return Node(
                Tag.REQUIREMENT, (subject, self.type(constraint, scope, qualify=False)), "equals"
            )
        if constraint.spelling == "AnyObject":
            return Node(Tag.REQUIREMENT, (subject, identifier("C")), "layout")
        if isinstance(constraint, swift.NominalType) and self.types.kind(constraint) != "class":
            declaration = self._nominal(constraint)
            protocol = Node(Tag.NOMINAL, declaration.children, "P")
            return Node(Tag.REQUIREMENT, (subject, protocol), "conforms")
        return Node(
            Tag.REQUIREMENT, (subject, self.type(constraint, scope, qualify=False)), "inherits"
        )

    def signature(self, signature: GenericSignature, is_pattern: bool = False) -> Node:
        """The requirements are put in Swift's order, so they may be given in any."""

        def order(entry: tuple[swift.Requirement, Node]) -> tuple[object, ...]:
            requirement, node = entry
            protocol = node.children[1].children if node.text == "conforms" else ()
            names = [part.text for part in protocol]
            return _subject_order(requirement.subject), _RELATION_ORDER.index(node.text), names

        entries = [
            (r, self._requirement(r, signature)) for r in dict.fromkeys(signature.requirements)
        ]
        nodes = [node for _, node in sorted(entries, key=order)]
        if is_pattern:
            # Nothing makes the parameters of `@substituted` Copyable (0) or Escapable (1).
            nodes += [
                Node(Tag.REQUIREMENT, (self.type(parameter, None),), "inverse", (bit,))
                for parameter in signature.parameters
                if not any(r.subject is parameter for r in signature.requirements)
                for bit in (0, 1)
            ]
        counts = Counter(parameter.depth for parameter in signature.parameters)
        depths = range(max(counts, default=-1) + 1)
        return Node(Tag.SIGNATURE, tuple(nodes), numbers=tuple(counts[depth] for depth in depths))


def _root(type: SwiftType) -> SwiftType:
    while isinstance(type, swift.DependentMember):
        type = type.base
    return type


def _element(type: Node, label: str = "") -> Node:
    return Node(Tag.ELEMENT, (type, identifier(label)) if label else (type,))
