"""The rectangular parts of a nest of `scf.for`, and the indices that are affine over them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from ad_dialect.lanes import SHORTCUT
from silad.passes.analysis.accesses import CellAccess, may_overlap
from silad.passes.analysis.constants import integer
from silad.passes.analysis.effect_flags import ALLOCATES, READS, TRAPS, UNSAFE, own_flags
from silad.passes.analysis.integers import predicate
from silad.passes.analysis.loops import counter
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.polynomial import Polynomial, Polynomials, is_wide
from silad.passes.analysis.scopes import is_inside
from silad.passes.contractions.arrangement import has_strides
from silad.passes.editing import inline_block

_HARMLESS = ALLOCATES | READS | TRAPS | UNSAFE


class Affine(NamedTuple):
    """An integer by the number of each loop's iteration. Its polynomials are fixed in the nest."""

    first: Polynomial
    slopes: dict[scf.ForOp, Polynomial]
    """None of them is zero."""


class Cells(NamedTuple):
    buffer: SSAValue
    indices: Sequence[Affine]

    def moves(self, loop: scf.ForOp) -> bool:
        return any(loop in index.slopes for index in self.indices)


def _tests_for_iterations(condition: SSAValue) -> bool:
    """Whether it is of the kind that guards what was moved out of a loop, and so likely to hold."""
    op = condition.owner
    if isinstance(op, arith.AndIOp):
        return all(map(_tests_for_iterations, op.operands))
    return isinstance(op, arith.CmpiOp) and predicate(op) in ("slt", "sgt")


class Nest:
    """
    A loop and all that it holds. It is changed on the way in: each shortcut is left out, and each
    guard is taken to hold. So it means what it did only if the `assumed` values are true.
    """

    def __init__(self, root: scf.ForOp):
        self.root, self.polynomials = root, Polynomials()
        self.assumed: dict[SSAValue, None] = {}
        for op in nested_ops(root.regions):
            if isinstance(op, scf.IfOp) and root.is_ancestor(op):
                if self.is_fixed(op.cond) and _tests_for_iterations(op.cond):
                    self.assumed[op.cond] = None
                elif SHORTCUT not in op.attributes:
                    continue
                inline_block(op.true_region.block, op)

    @cached_property
    def ops(self) -> list[Operation]:
        return nested_ops(self.root.regions)

    @cached_property
    def accesses(self) -> dict[Operation, CellAccess]:
        return {op: access for op in self.ops if (access := CellAccess.of(op)) is not None}

    def has_plain_accesses_alone(self) -> bool:
        """Whether nothing else reads or changes a buffer from outside."""
        for op in self.ops:
            if isinstance(op, memref.DeallocOp):
                if not isinstance(op.memref.owner, memref.AllocOp) or self.is_fixed(op.memref):
                    return False
            elif op not in self.accesses:
                flags = own_flags(op)
                has_buffer = any(isinstance(type, MemRefType) for type in op.operand_types)
                if flags & ~_HARMLESS or (flags & READS and has_buffer):
                    return False
        return True

    def rivals(self, buffer: SSAValue) -> list[CellAccess]:
        """The accesses that may reach a cell of the buffer."""
        return [each for each in self.accesses.values() if may_overlap((buffer,), each.buffer)]

    def is_fixed(self, value: SSAValue) -> bool:
        return not is_inside(value, self.root)

    def _is_fixed(self, polynomial: Polynomial) -> bool:
        return self.polynomials.is_invariant(polynomial, self.root)

    def extent(self, loop: scf.ForOp) -> Polynomial:
        return self.polynomials[loop.ub] - self.polynomials[loop.lb]

    def _is_rectangular(self, loop: scf.ForOp) -> bool:
        are_fixed = all(self._is_fixed(self.polynomials[bound]) for bound in (loop.lb, loop.ub))
        return are_fixed and integer(loop.step) == 1 and is_wide(loop.step)

    def rectangle(self, innermost: scf.ForOp) -> list[scf.ForOp] | None:
        """The loops from the root to this one, if its body runs at every point of them."""
        loops: list[scf.ForOp] = []
        op: Operation | None = innermost
        while isinstance(op, scf.ForOp) and self._is_rectangular(op):
            loops.insert(0, op)
            if op is self.root:
                return loops
            op = op.parent_op()
        return None

    def affine(self, value: SSAValue, loops: Sequence[scf.ForOp]) -> Affine | None:
        if not is_wide(value):
            return None
        rest, slopes = self.polynomials[value], dict[scf.ForOp, Polynomial]()
        for loop in loops:
            parts = rest.linear_in(self.polynomials.symbol(counter(loop)))
            if parts is None or not self._is_fixed(parts[0]):
                return None
            slope, rest = parts
            if slope.terms:
                slopes[loop] = slope
                rest += slope * self.polynomials[loop.lb]
        return Affine(rest, slopes) if self._is_fixed(rest) else None

    def cells(self, op: object, loops: Sequence[scf.ForOp]) -> Cells | None:
        """Those of a load or a store."""
        if not isinstance(op, memref.LoadOp | memref.StoreOp):
            return None
        indices = [self.affine(index, loops) for index in op.indices]
        affine = [index for index in indices if index is not None]
        is_regular = self.is_fixed(op.memref) and has_strides(op.memref)
        return Cells(op.memref, affine) if is_regular and len(affine) == len(indices) else None

    def bound(
        self, holds: SSAValue, loops: Sequence[scf.ForOp]
    ) -> tuple[Affine, Polynomial] | None:
        """The two sides of a test that an index is in range."""
        test = holds.owner
        if not isinstance(test, arith.CmpiOp) or predicate(test) != "ult":
            return None
        index, limit = self.affine(test.lhs, loops), self.polynomials[test.rhs]
        return None if index is None or not self._is_fixed(limit) else (index, limit)

    def are_one_cell(self, load: object, store: object) -> bool:
        if not (isinstance(load, memref.LoadOp) and isinstance(store, memref.StoreOp)):
            return False
        pairs = zip(load.indices, store.indices)
        are_equal = all(self.polynomials[x] == self.polynomials[y] for x, y in pairs)
        return are_equal and load.memref is store.memref
