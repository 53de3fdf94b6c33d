"""Removing the tapes that nothing reads."""

from collections import defaultdict

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, FunctionType, ModuleOp, StringAttr
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ad_dialect import tape
from ad_dialect.emit import Emitter
from silad.lowering.structured.retype import defined_values
from silad.passes.analysis.reachability import reachable
from silad.passes.expansions.table import replace

_NOT_READING = (tape.FreeTapeOp, tape.ReserveOp, tape.WriteOp)
_PRIVATE = StringAttr("private")


def _only_serves_reads(op: Operation, value: SSAValue) -> bool:
    """Whether this use of a tape matters only if something reads the tape."""
    return isinstance(op, _NOT_READING) and op.tape is value and op.operands.count(value) == 1


def _needed_tapes(tapes: list[SSAValue], functions: dict[str, func.FuncOp]) -> set[SSAValue]:
    """A tape and the parameters that it is passed to are needed, or not, together."""
    linked: defaultdict[SSAValue, list[SSAValue]] = defaultdict(list)
    needed: list[SSAValue] = []
    for value in tapes:
        owner = value.owner
        function = None if isinstance(owner, Operation) else owner.parent_op()
        is_own_parameter = (
            isinstance(function, func.FuncOp)
            and function.sym_name.data in functions
            and function.body.first_block is owner
        )
        if not (is_own_parameter or isinstance(owner, tape.TapeOp)):
            needed.append(value)
        for use in value.uses:
            op = use.operation
            if isinstance(op, func.CallOp) and (callee := functions.get(op.callee.string_value())):
                linked[value].append(callee.args[use.index])
                linked[callee.args[use.index]].append(value)
            elif not _only_serves_reads(op, value):
                needed.append(value)
    return reachable(needed, lambda value: linked[value])


def _drop_parameters(function: func.FuncOp, dropped: set[SSAValue]) -> None:
    kept = [i for i, argument in enumerate(function.args) if argument not in dropped]
    signature = function.function_type
    inputs = [signature.inputs.data[i] for i in kept]
    function.function_type = FunctionType.from_lists(inputs, signature.outputs.data)
    if function.arg_attrs is not None:
        function.arg_attrs = ArrayAttr([function.arg_attrs.data[i] for i in kept])
    for argument in dropped.intersection(function.args):
        assert isinstance(argument, BlockArgument)
        argument.block.erase_arg(argument)


def remove_unused_tapes(module: ModuleOp) -> None:
    """Only a private function loses a parameter."""
    private = {
        op.sym_name.data: op
        for op in module.ops
        if isinstance(op, func.FuncOp) and not op.is_declaration and op.sym_visibility == _PRIVATE
    }
    tapes = [value for value in defined_values(module) if isinstance(value.type, tape.TapeType)]
    unused = set(tapes) - _needed_tapes(tapes, private)
    for op in {use.operation: None for value in unused for use in value.uses}:
        if isinstance(op, func.CallOp):
            op.operands = [value for value in op.operands if value not in unused]
        else:
            replace(op, [Emitter.before(op).index(0) for _ in op.results])
    for value in unused:
        if isinstance(value.owner, Operation):
            Rewriter.erase_op(value.owner)
    for function in private.values():
        if not unused.isdisjoint(function.args):
            _drop_parameters(function, unused)
