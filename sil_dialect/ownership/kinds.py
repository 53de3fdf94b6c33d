"""The ownership kind of each value of a function, which follows from the traits of its ops."""

from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from ad_dialect.cfg import reverse_post_order
from sil_dialect.ops.calls import CallInstruction
from sil_dialect.ops.instruction import Instruction
from sil_dialect.ops.lifetimes import argument_kind
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OwnershipKind, Use, operand_use, result_kind
from sil_dialect.types import AddressType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext


def forwarded_operands(op: Operation) -> list[SSAValue]:
    uses = (Use.FORWARD, Use.PROJECT)
    return [value for index, value in enumerate(op.operands) if operand_use(op, index) in uses]


class Kinds:
    """`kinds[value]`, for the values of the reachable blocks as they were at construction."""

    def __init__(self, function: FuncOp):
        self._types = TypeContext.of(function)
        self._kinds: dict[SSAValue, OwnershipKind] = {}
        self.blocks: list[Block] = reverse_post_order(function.body)
        for block in self.blocks:
            for argument in block.args:
                self._kinds[argument] = self._of_argument(argument)
            for op in block.ops:
                for result in op.results:
                    self._kinds[result] = self._of_result(result)

    def __getitem__(self, value: SSAValue) -> OwnershipKind:
        return self._kinds.get(value, OwnershipKind.NONE)

    def forwarded_by(self, op: Operation) -> OwnershipKind:
        """The kind that passes through a forwarding instruction."""
        if isinstance(op, Instruction) and op.forwarding:
            return OwnershipKind(op.forwarding.data)
        kinds = (self[value] for value in forwarded_operands(op))
        return next((kind for kind in kinds if kind is not OwnershipKind.NONE), OwnershipKind.NONE)

    def _is_trivial(self, value: SSAValue) -> bool:
        type = type_of(value)
        return isinstance(type, AddressType) or bool(self._types.is_trivial(type))

    def _of_argument(self, argument: BlockArgument) -> OwnershipKind:
        return OwnershipKind.NONE if self._is_trivial(argument) else argument_kind(argument)

    def _of_result(self, result: OpResult) -> OwnershipKind:
        op = result.op
        if self._is_trivial(result) or (isinstance(op, Instruction) and "trivial" in op.flags):
            return OwnershipKind.NONE
        kind = result_kind(op, result.index)
        if kind is OwnershipKind.UNOWNED and isinstance(op, CallInstruction):
            # A result with no convention is trivial in all but Objective-C.
            return OwnershipKind.NONE
        return self.forwarded_by(op) if kind is OwnershipKind.FORWARDED else kind
