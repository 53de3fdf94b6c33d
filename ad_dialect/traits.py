"""
What an op does with the memory that its operands and results refer to.

These traits are the one source of that knowledge: every analysis asks the functions below. An op
without them may do anything, unless xDSL's own traits of memory effects say otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeGuard

from xdsl.dialects import memref
from xdsl.ir import Block, Operation
from xdsl.irdl import traits_def
from xdsl.traits import (
    MemoryAllocEffect,
    MemoryEffect,
    MemoryFreeEffect,
    MemoryReadEffect,
    MemoryWriteEffect,
    NoMemoryEffect,
    OpTrait,
)


class IsView(OpTrait):
    """The first result refers to the memory of the first operand, which the op does not touch."""


class Allocates(MemoryAllocEffect):
    """The result refers to new memory."""


@dataclass(frozen=True)
class OperandTrait(OpTrait):
    """Says what an op does with one operand. An op that has any must list all that it does."""

    operand: int


class Reads(OperandTrait, MemoryReadEffect):
    """Reads the memory that the operand refers to."""


class Writes(OperandTrait, MemoryWriteEffect):
    """Writes the memory that the operand refers to."""


class Frees(OperandTrait, MemoryFreeEffect):
    """Frees the memory that the operand refers to."""


class Stores(OperandTrait):
    """Puts the operand itself in memory, from where it can be loaded."""


class Inspects(OperandTrait):
    """Looks at the reference alone, as for its size, and not at the contents."""


class TakesAddress(OperandTrait):
    """Gives the operand's address as a number."""


class ChangesCount(OperandTrait):
    """Retains or releases the operand."""


@cache
def _is_view(kind: type[Operation | Block]) -> bool:
    return issubclass(kind, Operation) and kind.get_trait(IsView) is not None


def is_view(op: Operation | Block) -> TypeGuard[Operation]:
    return _is_view(type(op))


def add_trait(kind: type[Operation], trait: OpTrait) -> None:
    """Unlike xDSL's method, this spares the classes that inherit the same traits."""
    kind.traits = traits_def(*kind.traits, trait)
    _is_view.cache_clear()


for _view in (
    memref.AssumeAlignmentOp,
    memref.CastOp,
    memref.CollapseShapeOp,
    memref.ExpandShapeOp,
    memref.ExtractStridedMetaDataOp,
    memref.MemorySpaceCastOp,
    memref.ReinterpretCastOp,
    memref.SubviewOp,
    memref.ViewOp,
):
    add_trait(_view, IsView())

# These stay beside xDSL's classes, whose effects its own passes go by. They are listed by name, so
# that no dialect is loaded for the sake of this table. An atomic op is left out on purpose: other
# threads may act on any memory once they see it.
_UPSTREAM_EFFECTS: dict[str, Sequence[OpTrait]] = {
    "affine.load": [Reads(0)],
    "affine.store": [Stores(0), Writes(1)],
    "affine.vector_load": [Reads(0)],
    "affine.vector_store": [Writes(1)],
    "bufferization.clone": [Reads(0), Allocates()],
    "bufferization.to_tensor": [Reads(0)],
    "memref.alloc": [Allocates()],
    "memref.alloca": [Allocates()],
    "memref.copy": [Reads(0), Writes(1)],
    "memref.dealloc": [Frees(0)],
    "memref.dim": [Inspects(0)],
    "memref.extract_aligned_pointer_as_index": [TakesAddress(0)],
    "memref.load": [Reads(0)],
    "memref.rank": [Inspects(0)],
    "memref.store": [Stores(0), Writes(1)],
    "vector.load": [Reads(0)],
    "vector.maskedload": [Reads(0)],
    "vector.maskedstore": [Writes(0)],
    "vector.store": [Writes(1)],
    "vector.transfer_read": [Reads(0)],
    "vector.transfer_write": [Writes(1)],
}


def memory_effects(kind: type[Operation]) -> Sequence[MemoryEffect]:
    """An op's traits of memory effects, xDSL's among them. Without any it may do anything."""
    known = [t for t in _UPSTREAM_EFFECTS.get(kind.name, ()) if isinstance(t, MemoryEffect)]
    return known or kind.get_traits_of_type(MemoryEffect)


@cache
def _allocates(kind: type[Operation | Block]) -> bool:
    if not issubclass(kind, Operation):
        return False
    return any(isinstance(effect, Allocates) for effect in memory_effects(kind))


def allocates(op: Operation | Block) -> bool:
    return _allocates(type(op))


@cache
def _operand_traits(kind: type[Operation]) -> Sequence[OperandTrait]:
    """None of them counts if the op has a further effect that names no operand."""
    understood = (OperandTrait, MemoryAllocEffect, NoMemoryEffect)
    if not all(isinstance(effect, understood) for effect in memory_effects(kind)):
        return []
    traits = _UPSTREAM_EFFECTS.get(kind.name, kind.traits)
    return [trait for trait in traits if isinstance(trait, OperandTrait)]


def operand_traits(op: Operation) -> Sequence[OperandTrait]:
    if op.regions and op.name.startswith("linalg."):
        # The number of inputs differs from one such op to the next. The others are outputs.
        count, inputs = len(op.operands), len(getattr(op, "inputs", ()))
        return [*map(Reads, range(count)), *map(Writes, range(inputs, count))]
    return _operand_traits(type(op))


def does(op: Operation, operand: int, use: type[OperandTrait]) -> bool:
    """Whether an op is known to do this with an operand."""
    return any(trait.operand == operand and isinstance(trait, use) for trait in operand_traits(op))


def does_only(op: Operation, operand: int, *uses: type[OperandTrait]) -> bool:
    """Whether an op is known to do nothing but some of these with an operand."""
    found = [trait for trait in operand_traits(op) if trait.operand == operand]
    return bool(found) and all(isinstance(trait, uses) for trait in found)
