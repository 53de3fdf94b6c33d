"""The reverse of an `scf.while` is another, which follows a linked list of records to its end."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Block, Region, SSAValue

from ad_dialect.emit import INDEX, Emitter
from silad.passes.analysis.channels import Channel, Column, append_operands, channels, terminator
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.interfaces import op_rule
from silad.passes.autodiff.engine.residuals import Residuals
from silad.passes.autodiff.engine.transpose import Adjoints, Transposer
from silad.passes.autodiff.rules.scf.records import read_record, write_record
from silad.passes.autodiff.rules.scf.structured import Structured, captured_tangents, tangent_types

_NO_RECORD = -1


def _active(channel: Channel, tr: Transposer) -> list[Column]:
    has_tangent = tr.lin.activity.has_tangent
    return [column for column in channel.columns() if any(map(has_tangent, column.outputs))]


def _mirror(
    tr: Transposer,
    block: Block,
    passed: Sequence[SSAValue],
    received: Sequence[SSAValue],
    captured: Sequence[SSAValue],
) -> tuple[Block, list[SSAValue]]:
    """
    The transposed block. Its arguments are the adjoints of what `block` passes on and captures, and
    then a record's position. With it come the adjoints of what `block` receives and captures.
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
        initial = [column.inputs[0] for column in entered]
        yielded = [column.inputs[1] for column in entered]
        before_arguments = [column.outputs[0] for column in entered]
        handed_on = [column.inputs[0] for column in left]
        after_arguments = [column.outputs[0] for column in left]
        results = [column.outputs[1] for column in left]
        captured = captured_tangents(op, tr.lin)

        seeds = [tr.take_or_zero(value) for value in (*results, *captured)]
        before_mirror, before_adjoints = _mirror(tr, before, handed_on, before_arguments, captured)
        after_mirror, after_adjoints = _mirror(tr, after, yielded, after_arguments, captured)

        # The forward loop also carries a link: the position of the latest record.
        ((before_link,),) = entering.add_targets([INDEX])
        (after_link,), (last_link,) = leaving.add_targets([INDEX])
        append_operands(op, [Emitter.before(op).index(_NO_RECORD)])

        # The condition comes from the record, which is not chosen until the mirror has its end.
        stand_in = before_mirror.args[-1]
        end = tr.emit.at_end(before_mirror).insert(scf.ConditionOp(stand_in, *before_adjoints))
        previous = self._link(tr, before, before_link, before_mirror, always=True)
        goes_on = Emitter.before(end)(previous).ne(_NO_RECORD)
        end.operands = [goes_on.value, *end.operands[1:], previous]
        end = tr.emit.at_end(after_mirror).insert(scf.YieldOp(*after_adjoints))
        append_operands(end, [self._link(tr, after, after_link, after_mirror, always=False)])

        types = [argument.type for argument in after_mirror.args]
        regions = Region(before_mirror), Region(after_mirror)
        mirrored = tr.emit.insert(scf.WhileOp([*seeds, last_link], types, *regions))
        for value, adjoint in zip((*initial, *captured), mirrored.results):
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
