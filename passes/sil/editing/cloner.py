"""Copies a SIL body, substituting generic arguments in its types."""

from collections.abc import Mapping
from dataclasses import replace
from uuid import NAMESPACE_OID, uuid5

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ad_dialect.cfg import reverse_post_order
from sil_dialect.ops.existentials import Opening
from sil_dialect.ops.lifetimes import ArgumentOp
from sil_dialect.types import OpenedType, SwiftType
from sil_dialect.types.attributes import TypeList
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext

_LOWERED_PROPERTIES = frozenset({"allocated", "element", "bound"})
"""Other properties that hold types hold formal ones."""


class Cloner:
    def __init__(
        self, types: TypeContext, substitution: Mapping[SwiftType, SwiftType], serial: int = 0
    ):
        """`serial` differs between copies that go into one function."""
        self.types, self.substitution, self.serial = types, dict(substitution), serial
        self.values: dict[SSAValue, SSAValue] = {}
        """An argument of the entry block that is given here is replaced rather than copied."""

    def _type(self, type: SwiftType, lowered: bool = True) -> SwiftType:
        if not self.substitution:
            return type
        return self.types.substitute(type, self.substitution, lowered=lowered)

    def _property(self, name: str, value: Attribute) -> Attribute:
        if isinstance(value, TypeList):
            return value.map(lambda type: self._type(type, lowered=False))
        if isinstance(value, SwiftType) and name not in ("formal_type", "original_type"):
            return self._type(value, lowered=name in _LOWERED_PROPERTIES)
        return value

    def _rename_opened_type(self, op: Opening) -> None:
        """Two copies of an instruction that opens an existential open different types."""
        for opened in type_of(op.result).walk():
            if isinstance(opened, OpenedType) and opened not in self.substitution:
                identity = str(uuid5(NAMESPACE_OID, f"{opened.identity} {self.serial}")).upper()
                existential = self._type(opened.existential, lowered=False)
                self.substitution[opened] = replace(
                    opened, identity=identity, existential=existential
                )

    def _copy(self, op: Operation, blocks: Mapping[Block, Block]) -> Operation:
        if isinstance(op, Opening) and self.serial:
            self._rename_opened_type(op)
        copy = op.create(
            operands=[self.values[operand] for operand in op.operands],
            result_types=[self._type(type_of(result)) for result in op.results],
            properties={name: self._property(name, v) for name, v in op.properties.items()},
            attributes=op.attributes,
            successors=[blocks[target] for target in op.successors],
        )
        copy.location = op.location
        self.values.update(zip(op.results, copy.results))
        return copy

    def blocks(self, body: Region) -> list[Block]:
        """Copies of the reachable blocks, in reverse post-order."""
        blocks = {block: Block() for block in reverse_post_order(body)}
        given = set(self.values)
        for block, copy in blocks.items():
            for argument in (argument for argument in block.args if argument not in given):
                self.values[argument] = copy.insert_arg(
                    self._type(type_of(argument)), len(copy.args)
                )
            for op in block.ops:
                if not (isinstance(op, ArgumentOp) and op.operand in given):
                    copy.add_op(self._copy(op, blocks))
        return list(blocks.values())
