"""
swiftc prints no `@differentiable` on a protocol's properties and subscripts, nor on a stored
property, and a blank for a parameter that has no name. Read back, the type would lack the slots
that its tables fill, and call the wrong ones.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp

from sil_dialect.declarations.ops import FieldDeclOp, OtherDeclOp, TypeDeclOp
from sil_dialect.ops.symbols import Table
from sil_dialect.types import GenericSignature
from sil_dialect.types.attributes import Member, Words
from sil_dialect.types.sil_spelling import SILSpeller

_Declaration = FieldDeclOp | OtherDeclOp
_OWN_PARAMETERS = re.compile(r"[^(<]*<(.*?)>\(")
_KEYWORDS = {"getter": "get", "setter": "set"}
_HAS_BLANK = re.compile(r"@differentiable\(\w+, wrt: (?:\((?:\w+, )*)?[ ,)]")


def _owners(op: _Declaration) -> list[TypeDeclOp]:
    """The outermost comes first."""
    owners: list[TypeDeclOp] = []
    scope = op.parent_op()
    while isinstance(scope, TypeDeclOp):
        owners.insert(0, scope)
        scope = scope.parent_op()
    return owners


def _conditions(signature: GenericSignature | None, op: _Declaration) -> str:
    """A requirement of a protocol has none."""
    owners = _owners(op)
    if signature is None or owners[-1].kind.data == "protocol":
        return ""
    names = [name for owner in owners if owner.generic_names for name in owner.generic_names.words]
    if isinstance(op, OtherDeclOp) and (own := _OWN_PARAMETERS.match(op.text.data)):
        names += own[1].split(", ")
    return SILSpeller().named(signature, Words(tuple(names))).where_clause(signature.requirements)


def _attribute(member: Member, op: _Declaration) -> str:
    *others, own = member.parameters
    chosen = ["self"] if own == "S" else []
    chosen += (str(index) for index, letter in enumerate(others) if letter == "S")
    conditions = _conditions(member.signature, op)
    return f"@differentiable(reverse, wrt: ({', '.join(chosen)}){conditions})"


class TableDerivatives:
    def __init__(self, module: ModuleOp):
        self._members: dict[tuple[str, str], list[list[Member]]] = {}
        """By owner and name, the VJPs of each overload in the order of declaration."""
        for table in (op for op in module.ops if isinstance(op, Table)):
            found = defaultdict[tuple[str, str], list[list[Member]]](list)
            for member in (entry.member for entry in table.methods):
                overloads = found[member.owner, member.identifier]
                if member.accessor in ("", "allocator", "getter") and not member.derivative:
                    overloads.append([])
                elif member.derivative == "vjp" and overloads:
                    overloads[-1].append(member)
            self._members |= found

    def _derivatives(self, op: _Declaration) -> list[Member]:
        path = ".".join(owner.identifier.data for owner in _owners(op))
        overloads = self._members.get((path, op.identifier.data), [])
        if not any(overloads) or op.parent is None:
            return []
        namesakes = [
            other
            for other in op.parent.ops
            if isinstance(other, _Declaration)
            and (other.kind, other.identifier) == (op.kind, op.identifier)
        ]
        return dict(zip(namesakes, overloads)).get(op, [])

    def on_accessors(self, op: _Declaration, text: str) -> str:
        """A declaration that ends in `{ get set }`, with the attributes that its tables imply."""
        is_in_protocol = any(owner.kind.data == "protocol" for owner in _owners(op))
        if not (is_in_protocol or isinstance(op, FieldDeclOp)):
            return text
        if "@differentiable" in " ".join((*op.flags, text)):
            return text
        head, brace, accessors = text.rpartition("{")
        for member in self._derivatives(op):
            if member.accessor in _KEYWORDS:
                keyword = rf"(?=\b(?:(?:non)?mutating )?{_KEYWORDS[member.accessor]}\b)"
                accessors = re.sub(keyword, f"{_attribute(member, op)} ", accessors, count=1)
        return head + brace + accessors

    def without_blanks(self, op: OtherDeclOp, flags: Sequence[str]) -> Sequence[str]:
        """A function that is in no table needs no attribute, since it has a witness."""
        if not any(map(_HAS_BLANK.match, flags)):
            return flags
        others = (flag for flag in flags if not flag.startswith("@differentiable"))
        return (*(_attribute(member, op) for member in self._derivatives(op)), *others)
