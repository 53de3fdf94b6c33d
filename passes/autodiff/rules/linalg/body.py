"""The derivatives of the body of a `linalg.generic` at one point, by the engine's own rules."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, SSAValue

from ad_dialect.diagnostics import combined
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.overwrites import Overwrites
from silad.passes.autodiff.engine.transpose import Adjoints, Transposer


class BodyCopy:
    """
    A copy of the body that is differentiated once and then moved to an emitter. Its arguments and
    what it yields are known by their numbers.
    """

    def __init__(self, op: linalg.GenericOp, outer: Linearizer, varied: Sequence[int]):
        self._outer = outer
        self._region = op.body.clone()
        self._block = self._region.block
        self._end = terminator(self._block)
        self._facts = Facts(outer.rules, self._region)
        # Varied bits count, so that an op that makes them is refused.
        useful = [
            copy
            for copy, value in zip(self._end.operands, terminator(op.body.block).operands)
            if outer.activity.is_active(value)
        ]
        self._activity = Activity(self._facts, [self._block.args[i] for i in varied], useful)

    def _linearize(self, lin: Linearizer) -> None:
        lin.block(self._block)
        self._outer.consequences += lin.consequences
        if lin.errors:
            raise combined(lin.errors)

    def check(self) -> None:
        """Refuses an active op that has no derivative."""
        self._linearize(Linearizer(self._activity, self._outer.tape))
        self._region.erase()

    def _move(
        self, emit: Emitter, elements: Sequence[SSAValue], values: Sequence[SSAValue]
    ) -> list[SSAValue]:
        self._block.erase_op(self._end)
        for op in list(self._block.ops):
            emit.insert(self._block.detach_op(op))
        given: dict[SSAValue, SSAValue] = dict(zip(self._block.args, elements, strict=True))
        for argument, element in given.items():
            argument.replace_all_uses_with(element)
        return [given.get(value, value) for value in values]

    def forward(
        self,
        emit: Emitter,
        elements: Sequence[SSAValue],
        tangents: Mapping[int, SSAValue],
        of: Sequence[int],
    ) -> tuple[list[SSAValue], list[SSAValue]]:
        """Gives all that the body yields, and the tangents of some of it."""
        lin = Linearizer(self._activity, self._outer.tape)
        for index, tangent in tangents.items():
            lin.set_tangent(self._block.args[index], tangent)
        self._linearize(lin)
        yielded = list(self._end.operands)
        wanted = [lin.tangent(yielded[index], Emitter.before(self._end)) for index in of]
        values = self._move(emit, elements, [*yielded, *wanted])
        return values[: len(yielded)], values[len(yielded) :]

    def reverse(
        self,
        emit: Emitter,
        elements: Sequence[SSAValue],
        seeds: Mapping[int, SSAValue],
        wrt: Sequence[int],
    ) -> list[SSAValue]:
        lin = Linearizer(self._activity, self._outer.tape, Overwrites(self._facts, one_shot=True))
        self._linearize(lin)
        mirror = Block()
        adjoints = Transposer(lin).block(
            Adjoints(self._block, mirror),
            [(self._end.operands[index], seed) for index, seed in seeds.items()],
            [self._block.args[index] for index in wrt],
        )
        self._block.add_ops([mirror.detach_op(op) for op in list(mirror.ops)])
        return self._move(emit, elements, adjoints)
