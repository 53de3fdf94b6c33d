"""The form in which the engine gets a function: a private copy of one block, of ops with rules."""

from xdsl.dialects import func, scf
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.autodiff.derive.long_lived import spill_long_lived
from silad.passes.autodiff.engine.interfaces import Rules
from silad.passes.expansions.halves import in_single_precision


def _wrap_graph(function: func.FuncOp) -> None:
    """Moves a control-flow graph into an `scf.execute_region`."""
    old_entry = function.body.blocks[0]
    if len(function.body.blocks) == 1 and isinstance(old_entry.last_op, func.ReturnOp):
        return
    region, entry = Region(), Block(arg_types=old_entry.arg_types)
    function.body.move_blocks(region)
    function.body.add_block(entry)
    for old, new in reversed(list(zip(old_entry.args, entry.args))):
        old.replace_all_uses_with(new)
        old_entry.erase_arg(old)
    for block in region.blocks:
        if isinstance(end := terminator(block), func.ReturnOp):
            Emitter.before(end).insert(scf.YieldOp(*end.operands))
            block.erase_op(end)
    emit = Emitter(entry, None, function.location)
    graph = emit.insert(scf.ExecuteRegionOp(function.function_type.outputs.data, region))
    emit.insert(func.ReturnOp(*graph.results))


def _with_slopes_in_range(op: Operation, emit: Emitter) -> list[SSAValue] | None:
    """The formula of a slope has steps that would overflow or cancel in half precision."""
    has_formula = op.dialect_name() == "math" or op.name in ("arith.divf", "arith.remf")
    return in_single_precision(op, emit) if has_formula else None


def _expand(function: func.FuncOp, rules: Rules) -> None:
    """Outer ops go first, and what an expansion emits is expanded in turn."""
    pending: list[Operation] = list(reversed(function.body.block.ops))
    while pending:
        op = pending.pop()
        previous, emit = op.prev_op, Emitter.before(op)
        replacements = _with_slopes_in_range(op, emit) or rules.of(op).expand(op, emit)
        if replacements is None:
            pending += reversed([o for r in op.regions for b in r.blocks for o in b.ops])
        emitted = op.prev_op
        while emitted is not previous and emitted is not None:
            pending.append(emitted)
            emitted = emitted.prev_op
        if replacements is not None:
            for result, replacement in zip(op.results, replacements, strict=True):
                result.replace_all_uses_with(replacement)
            emit.block.erase_op(op)


def working_copy(function: func.FuncOp, rules: Rules) -> func.FuncOp:
    copy = function.clone()
    spill_long_lived(copy)
    _wrap_graph(copy)
    _expand(copy, rules)
    return copy
