"""The walk that lowers one function's body, and the table of rules that it follows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from xdsl.dialects import arith, func, llvm
from xdsl.dialects.builtin import IntegerAttr, UnknownLoc
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.cfg import reverse_post_order
from ad_dialect.diagnostics import compile_error, describe, places, positions
from ad_dialect.lanes import INLINE
from silad.lowering.llvm.conversion.core_types import parts_of
from silad.lowering.llvm.conversion.functions import Functions
from silad.lowering.llvm.conversion.views import Descriptor, StaticLayout
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.instructions import STRICT, Int
from silad.lowering.llvm.runtime import pool, traps
from silad.mlir_dialects.facts.refused import uncompilable_ops

Lowered = SSAValue | Descriptor
Rule = Callable[["Conversion", Any], Lowered | Sequence[Lowered] | None]
"""Emits an op, and gives its results."""

RULES: dict[type[Operation], Rule] = {}
RuleT = TypeVar("RuleT", bound=Rule)


def lowers(*kinds: type[Operation]) -> Callable[[RuleT], RuleT]:
    def register(rule: RuleT) -> RuleT:
        RULES.update(dict.fromkeys(kinds, rule))
        return rule

    return register


def fastmath(*names: str) -> llvm.FastMathAttr:
    return llvm.FastMathAttr(tuple(map(FastMathFlag, names)))


_LONGEST_BLOCK = 128
_STACK_ROOM = 16 << 10
_RELAXED = fastmath("reassoc", "contract", "nsz", "arcp", "afn")


def trap_message(op: Operation, text: str) -> traps.Message:
    messages = [describe(at, "error", text) if positions(at) else text for at in places(op)]
    return messages[0] if len(messages) == 1 else messages


class _Values(dict[SSAValue, Lowered]):
    """Lowers a constant when it is first used as a value. Many are only ever used as numbers."""

    def __init__(self, conversion: Conversion):
        self._conversion = conversion

    def __missing__(self, value: SSAValue) -> Lowered:
        assert isinstance(constant := value.owner, arith.ConstantOp)
        lowered = RULES[arith.ConstantOp](self._conversion, constant)
        assert isinstance(lowered, SSAValue)
        self[value] = lowered
        return lowered


class Conversion:
    """The state of lowering one function. Rules call it `c`, and `c[value]` is a lowered value."""

    def __init__(
        self, functions: Functions, source: func.FuncOp, b: LLVMBuilder, splits_blocks: bool
    ):
        self.functions = functions
        self.b = b
        b.is_compact = functions.is_large and INLINE not in source.attributes
        self.op: Operation = source
        """The op being lowered."""
        self.rules = RULES
        self.values = _Values(self)
        self.blocks: dict[Block, Block] = {}
        self.frame_blocks: list[SSAValue] = []
        """Stack slots, each holding a block of the pool to free on return."""
        self.stack_room = _STACK_ROOM
        """The bytes that `alloca`s may still take on the stack."""
        self._splits_blocks = splits_blocks
        """For code that is not optimized: selecting instructions is quadratic in a block's size."""
        self._ops_lowered = 0
        self._exit: Block | None = None
        relaxed = b.unit.options.fastmath and INLINE not in source.attributes
        self._default_flags = _RELAXED if relaxed else STRICT

    def __getitem__(self, value: SSAValue) -> SSAValue:
        lowered = self.values[value]
        if isinstance(lowered, Descriptor):
            raise compile_error(self.op, f"cannot compile '{self.op.name}' on a memref")
        return lowered

    def each(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        return [self[value] for value in values]

    def view(self, value: SSAValue) -> Descriptor:
        lowered = self.values[value]
        assert isinstance(lowered, Descriptor)
        return lowered

    def integer(self, value: SSAValue) -> Int:
        """A lowered integer, as a number if it is a constant."""
        if type(op := value.owner) is arith.ConstantOp and isa(op.value, IntegerAttr):
            return op.value.value.data
        return self[value]

    def type(self, type: Attribute) -> Attribute:
        converted = self.functions.types(type, self.op)
        if isinstance(converted, StaticLayout):
            raise compile_error(self.op, f"cannot compile '{self.op.name}' on a memref")
        return converted

    def layout(self, type: Attribute) -> StaticLayout:
        converted = self.functions.types(type, self.op)
        assert isinstance(converted, StaticLayout)
        return converted

    def parts(self, types: Iterable[Attribute]) -> list[Attribute]:
        """The types of the values that carry these across a branch or a call."""
        return [part for type in types for part in parts_of(self.functions.types(type, self.op))]

    def split(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        """The lowered values, with each memref as its parts."""
        parts: list[SSAValue] = []
        for value in values:
            if isinstance(lowered := self.values[value], Descriptor):
                parts += self.layout(value.type).split(self.b, lowered)
            else:
                parts.append(lowered)
        return parts

    def join(self, types: Iterable[Attribute], parts: Iterable[SSAValue]) -> list[Lowered]:
        """The inverse of `split`."""
        rest = iter(parts)
        converted = (self.functions.types(type, self.op) for type in types)
        return [
            t.join(self.b, rest) if isinstance(t, StaticLayout) else next(rest) for t in converted
        ]

    def flags(self, op: Operation) -> llvm.FastMathAttr:
        own = op.properties.get("fastmath")
        if isinstance(own, arith.FastMathFlagsAttr) and own.data:
            return llvm.FastMathAttr(tuple(own.data))
        return self._default_flags

    def require(self, condition: SSAValue, text: str, detail: Int = 0) -> None:
        traps.require(self.b, condition, trap_message(self.op, text), detail=detail)

    def require_equal(self, x: Int, y: Int, text: str) -> None:
        if x != y:
            self.require(self.b.compare("eq", x, y), text)

    def lower(self, op: Operation) -> None:
        if type(op) is arith.ConstantOp:
            return
        if (rule := self.rules.get(type(op))) is None:
            raise uncompilable_ops(op)
        self.op = op
        if not isinstance(op.location, UnknownLoc):
            self.b.location = op.location
        self._ops_lowered += 1
        if self._splits_blocks and self._ops_lowered % _LONGEST_BLOCK == 0:
            self.b.jump(rest := self.b.new_block())
            self.b.block = rest
        results = rule(self, op)
        if isinstance(results, SSAValue | Descriptor):
            self.values[op.results[0]] = results
        elif results is not None:
            self.values.update(zip(op.results, results, strict=True))

    def bind(self, block: Block, parts: Iterable[SSAValue]) -> None:
        self.values.update(zip(block.args, self.join(block.arg_types, parts)))

    def lower_body(self, block: Block, arguments: Iterable[SSAValue]) -> Operation:
        """Lowers all of a block but its terminator, which is returned."""
        self.bind(block, arguments)
        *ops, terminator = block.ops
        for op in ops:
            self.lower(op)
        return terminator

    def lower_region(
        self, region: Region, arguments: Iterable[SSAValue], exit: Block | None
    ) -> None:
        """Lowers a graph of blocks from the current one. What yields goes on to `exit`."""
        outer, self._exit = self._exit, exit
        order = reverse_post_order(region)
        rank = {block: index for index, block in enumerate(order)}
        for block in order[1:]:
            self.blocks[block] = self.b.new_block(self.parts(block.arg_types))
        for index, block in enumerate(order):
            if index:
                self.b.block = self.blocks[block]
                arguments = self.b.block.args
                is_loop_header = any(rank.get(p, -1) >= index for p in block.predecessors())
                if is_loop_header:
                    traps.spend(self.b, 1)
            self.bind(block, arguments)
            for op in block.ops:
                self.lower(op)
        if not order and exit is not None:
            self.b.jump(exit)
        self._exit = outer

    def leave_region(self, values: Iterable[SSAValue]) -> None:
        assert self._exit is not None
        self.b.jump(self._exit, self.split(values))

    def lower_function(self, body: Region, results: Sequence[Attribute]) -> None:
        b, exit = self.b, self.b.new_block(self.parts(results))
        self.lower_region(body, b.arguments[1:], exit)
        b.block = exit
        for slot in self.frame_blocks:
            pool.free.run(b, b.load(slot, llvm.LLVMPointerType()))
        if len(exit.args) > 1:
            b.ret(b.pack(exit.args))
        else:
            b.ret(*exit.args)
