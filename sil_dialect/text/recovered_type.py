"""What has been learned of a type whose declaration SIL does not print."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.ir import Block, Region

from sil_dialect.declarations.entity import Entity
from sil_dialect.declarations.ops import AliasDeclOp, CaseDeclOp, FieldDeclOp, TypeDeclOp
from sil_dialect.types import BoxType, NominalType, SwiftType
from sil_dialect.types.attributes import TypeList

MADE_IN = "@_madeIn "
"""Before a symbol, on a case whose payload no `switch` shows, until that function is read."""


@dataclass
class RecoveredType:
    identifier: str
    path: str
    kind: str
    is_whole: bool = True
    is_in_order: bool = True
    """Getters are printed in the order of the fields, unless an earlier function names one."""
    positions: dict[str, tuple[int, int]] = field(default_factory=dict[str, tuple[int, int]])
    fields: dict[str, FieldDeclOp] = field(default_factory=dict[str, FieldDeclOp])
    payloads: dict[str, set[SwiftType | None]] = field(
        default_factory=dict[str, set[SwiftType | None]]
    )
    makers: dict[str, str] = field(default_factory=dict[str, str])
    """For a case, a function that makes it from a payload."""
    superclass: SwiftType | None = None
    knows_superclass: bool = False
    protocols: dict[str, None] = field(default_factory=dict[str, None])
    associated_types: dict[str, SwiftType] = field(default_factory=dict[str, SwiftType])
    nested: dict[str, "RecoveredType"] = field(default_factory=dict[str, "RecoveredType"])

    @property
    def can_be_declared(self) -> bool:
        has_order = self.is_in_order or self.positions.keys() == self.fields.keys()
        has_payloads = all(
            len(seen) == 1 if seen else name in self.makers for name, seen in self.payloads.items()
        )
        has_superclass = self.knows_superclass or self.kind != "class"
        return self.is_whole and has_order and has_payloads and has_superclass

    def walk(self) -> Iterator["RecoveredType"]:
        yield self
        for nested in self.nested.values():
            yield from nested.walk()

    def declaration(self) -> TypeDeclOp:
        order = (
            self.fields if self.is_in_order else sorted(self.fields, key=self.positions.__getitem__)
        )
        members: list[Entity] = [self.fields[name] for name in order]
        for name, seen in self.payloads.items():
            flags = [] if seen else [MADE_IN + self.makers[name]]
            members.append(case := CaseDeclOp(identifier=name, flags=flags))
            set_payload(case, next(iter(seen), None))
        members += (r.declaration() for r in self.nested.values() if r.can_be_declared)
        members += (
            AliasDeclOp(identifier=name, type=type)
            for name, type in self.associated_types.items()
            if name not in self.nested
        )
        inherits = (*filter(None, [self.superclass]), *map(NominalType, self.protocols))
        return TypeDeclOp(
            kind=self.kind,
            identifier=self.identifier,
            inherits=TypeList(inherits) if inherits else None,
            region=Region(Block(members)),
        )


def set_payload(case: CaseDeclOp, payload: SwiftType | None) -> None:
    if isinstance(payload, BoxType):
        payload, case.flags = payload.content, ["indirect"]
    case.payload = payload
