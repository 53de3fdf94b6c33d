"""Copy on write where the array is sure to be shared, as after `var result = input`."""

from xdsl.dialects import func, scf
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.copy_on_write import CopyOnWrite, as_copy
from silad.passes.analysis.effect_flags import RELEASES, class_flags
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import replace

_MOST_OPS_SEARCHED = 40


def _was_just_retained(copy: CopyOnWrite) -> bool:
    """If it is unique after all, it is copied in vain, for a loop that sweeps it anyway."""
    op = copy.branch.prev_op
    for _ in range(_MOST_OPS_SEARCHED):
        if op is None or any(
            class_flags(type(o)) & RELEASES for o in (op, *nested_ops(op.regions))
        ):
            return False
        if type(op) is rt.RetainOp and op.object is copy.array:
            return True
        op = op.prev_op
    return False


def _is_swept(copy: CopyOnWrite, count: SSAValue) -> bool:
    """A program that takes the count of an array as a bound also shows that it is not null."""
    loops = (use.operation.parent_op() for use in copy.branch.results[0].uses)
    return any(
        type(loop) is scf.ForOp and loop.parent is copy.branch.parent and loop.ub is count
        for loop in loops
    )


def _copy_always(copy: CopyOnWrite, program: ModuleSummary) -> bool:
    calls = [op for op in nested_ops(copy.branch.regions) if type(op) is func.CallOp]
    if copy.needed is not None or len(calls) != 1 or not _was_just_retained(copy):
        return False
    (call,) = calls
    callee = program.functions[call.callee.string_value()]
    if callee.is_declaration or len(call.operands) != 2 or not _is_swept(copy, call.operands[1]):
        return False
    if len(callee.body.blocks) != 1 or any(type(op) is rt.RetainOp for op in callee.walk()):
        return False
    emit, body = Emitter.before(copy.branch), callee.body.block
    values = dict[SSAValue, SSAValue](zip(body.args, call.operands))
    for op in list(body.ops)[:-1]:
        emit.insert(op.clone(values))
    emit.insert(rt.ReleaseOp(copy.array))
    replace(copy.branch, [values[value] for value in terminator(body).operands])
    return True


def copy_shared_arrays(ops: list[Operation], program: ModuleSummary) -> bool:
    """Such a copy is then one more fill, to be fused into the loop that changes it."""
    copies = [copy for op in ops if (copy := as_copy(op)) is not None]
    changed = [_copy_always(copy, program) for copy in copies]
    return any(changed)
