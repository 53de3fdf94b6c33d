"""The reverse of an `scf.while` is another, which follows a linked list of records to its end."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Block, Region, SSAValue

from ad_dialect.emit import INDEX, Emitter
from silad.passes.analysis.channels import Channel, append_operands, channels, terminator
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.interfaces import op_rule
from silad.passes.autodiff.engine.residuals import Residuals
from silad.passes.autodiff.engine.transpose import Adjoints, Transposer
from silad.passes.autodiff.rules.scf.records import read_record, write_record
from silad.passes.autodiff.rules.scf.structured import Structured, captured_tangents, tangent_types

_NO_RECORD = -1
_Column = tuple[Sequence[SSAValue], Sequence[SSAValue]]


def _active(channel: Channel, tr: Transposer) -> list[_Column]:
    return [c for c in channel.columns() if any(map(tr.lin.activity.has_tangent, c[1]))]


def _mirror(
    tr: Transposer,
    block: Block,
    passed: Sequence[SSAValue],
    received: Sequence[SSAValue],
    captured: Sequence[SSAValue],
) -> tuple[Block, list[SSAValue]]:
    """
    Takes the adjoints of what the block passes on and captures, then a record's position. Gives
    those of what it receives and captures.
    """
    mirror = Block(arg_types=[*tangent_types(tr, [*passed, *captured]), INDEX])
    adjoints = Adjoints(block, mirror, dict(zip(captured, mirror.args[len(passed) :])).get)
    return mirror, tr.block(adjoints, zip(passed, mirror.args), [*received, *captured])


@op_rule(scf.WhileOp)
class While(Structured[scf.WhileOp]):
    def reverse(self, op: scf.WhileOp, tr: Transposer) -> None:
        before, after = op.before_region.block, op.after_region.block
        entering, leaving = channels(op)
        entered, left = _active(entering, tr), _active(leaving, tr)
        captured = captured_tangents(op, tr.lin)
        seeds = [tr.take_or_zero(v) for v in (*(targets[1] for _, targets in left), *captured)]
        tested, tested_adjoints = _mirror(
            tr, before, [c[0][0] for c in left], [c[1][0] for c in entered], captured
        )
        body, body_adjoints = _mirror(
            tr, after, [c[0][1] for c in entered], [c[1][0] for c in left], captured
        )

        ((before_link,),) = entering.add_targets([INDEX])
        (after_link,), (last_link,) = leaving.add_targets([INDEX])
        append_operands(op, [Emitter.before(op).index(_NO_RECORD)])
        emit = tr.emit.at_end(tested)
        end = emit.insert(scf.ConditionOp(tested.args[-1], *tested_adjoints))
        previous = self._link(tr, before, before_link, tested, always=True)
        goes_on = Emitter.before(end)(previous).ne(_NO_RECORD)
        end.operands = [goes_on.value, *end.operands[1:], previous]
        end = tr.emit.at_end(body).insert(scf.YieldOp(*body_adjoints))
        append_operands(end, [self._link(tr, after, after_link, body, always=False)])

        types = [argument.type for argument in body.args]
        mirrored = scf.WhileOp([*seeds, last_link], types, Region(tested), Region(body))
        targets = [*(sources[0] for sources, _ in entered), *captured]
        for value, adjoint in zip(targets, tr.emit.insert(mirrored).results):
            tr.accumulate(value, adjoint)

    def _link(
        self, tr: Transposer, block: Block, link: SSAValue, mirror: Block, always: bool
    ) -> SSAValue:
        """Adds the block's record to the list. Gives, in the mirror, the record before it."""
        residuals = Residuals(tr, mirror, lambda value: defining_block(value) is block)
        end, position = terminator(block), mirror.args[-1]
        loaded: list[SSAValue] = []
        if always or residuals.saved:
            record = [link, *residuals.saved]
            link = write_record(Emitter.before(end), tr.lin.tape, record)
            position, *loaded = read_record(residuals.emit, tr.lin.tape, position, record)
        append_operands(end, [link])
        residuals.restore(loaded)
        return position
