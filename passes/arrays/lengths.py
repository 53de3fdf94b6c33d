"""Finds that the arrays which a loop replaces in each iteration keep their lengths."""

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis import integers
from silad.passes.analysis.channels import channels
from silad.passes.analysis.effects import effects_of
from silad.passes.analysis.memory_areas import LENGTH
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.arrays.postponing import is_made_by
from silad.passes.editing import replace

Minimum = frozenset[SSAValue]
"""A count, as the values of which it is the least."""

_MOST_OPS_SEARCHED = 400


def _length_before(op: Operation, array: SSAValue, program: ModuleSummary) -> SSAValue | None:
    """What an earlier op of the block has read or set, if nothing since can have changed it."""
    passed: set[Operation] = set()
    changed: list[SSAValue | None] = []
    earlier = op.prev_op
    while earlier is not None and len(passed) < _MOST_OPS_SEARCHED:
        if isinstance(earlier, rt.LengthOp | rt.SetLengthOp) and earlier.object is array:
            aliases = program.aliases()
            for other in changed:
                if not is_made_by(other, passed, program):
                    if other is None or aliases.may_be_same(other, array):
                        return None
            return earlier.length if isinstance(earlier, rt.SetLengthOp) else earlier.result
        passed.update((earlier, *nested_ops(earlier.regions)))
        changed += _lengths_set_by(earlier, program)
        earlier = earlier.prev_op
    return None


def _lengths_set_by(op: Operation, program: ModuleSummary) -> list[SSAValue | None]:
    writes = effects_of(op, program.summaries).writes
    return [place.base for place in writes if place.space in (LENGTH, None)]


class _Iteration:
    """The counts at the end of a loop's body, if its arrays come in with the given lengths."""

    def __init__(self, body: Block, lengths: dict[SSAValue, SSAValue]):
        self._lengths = lengths
        self._known: dict[SSAValue, Minimum] = {}
        initial = {self[length] for length in lengths.values()}
        for op in body.ops:
            if type(op) is arith.MinSIOp:
                self._known[op.result] = self[op.lhs] | self[op.rhs]
            elif type(op) is rt.CheckOp and type(test := op.condition.owner) is arith.CmpiOp:
                if integers.predicate(test) == "eq":
                    sides = (self[test.lhs], self[test.rhs])
                    same = sides[0] if sides[0] in initial else sides[1]
                    self._known[test.lhs] = self._known[test.rhs] = same

    def __getitem__(self, count: SSAValue) -> Minimum:
        if count in self._known:
            return self._known[count]
        if type(op := count.owner) is rt.LengthOp and op.object in self._lengths:
            count = self._lengths[op.object]
        return frozenset(integers.extreme_of(arith.MinSIOp, count))


def _settle(loop: scf.ForOp, program: ModuleSummary) -> bool:
    body = loop.body.block
    assert body.last_op is not None
    first: dict[SSAValue, SSAValue] = {}
    following: dict[SSAValue, SSAValue] = {}
    for (initial, handed_on), (argument, _) in channels(loop)[0].columns():
        if type(handed_on.owner) is rt.AllocOp or handed_on in body.args:
            if (end := _length_before(body.last_op, handed_on, program)) is not None:
                start = _length_before(loop, initial, program)
                first[argument] = start or Emitter.before(loop).value(rt.LengthOp(initial))
                following[argument] = end
    if not first:
        return False
    ops = set(nested_ops(loop.regions))
    if not all(is_made_by(array, ops, program) for array in _lengths_set_by(loop, program)):
        return False
    while True:
        counts = _Iteration(body, first)
        unchanged = {
            array: length
            for array, length in first.items()
            if counts[following[array]] == frozenset(integers.extreme_of(arith.MinSIOp, length))
        }
        if len(unchanged) == len(first):
            break
        first = unchanged
    reads = [op for op in ops if type(op) is rt.LengthOp and op.object in first]
    for op in reads:
        replace(op, [first[op.object]])
    return bool(reads)


def settle_lengths(ops: list[Operation], program: ModuleSummary) -> bool:
    """Then the checks and sizes that follow from them can leave the loop. Tells whether any did."""
    changed = False
    for op in ops:
        if type(op) is scf.ForOp and any(isinstance(v.type, rt.RefType) for v in op.results):
            changed |= _settle(op, program)
    return changed
