"""Copies or moves ops into a function of their own."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter
from silad.passes.analysis.nesting import nested_ops


def _taken(op: Operation, values: Mapping[SSAValue, SSAValue]) -> Operation:
    op.detach()
    for user in (op, *nested_ops(op.regions)):
        for index, operand in enumerate(user.operands):
            if operand in values:
                user.operands[index] = values[operand]
    return op


def outline(
    name: str,
    origin: Operation,
    ops: Iterable[Operation],
    inputs: Iterable[SSAValue],
    results: Sequence[SSAValue],
    promises: Callable[[SSAValue], DictionaryAttr],
    *,
    moves: bool = False,
) -> tuple[func.FuncOp, list[SSAValue]]:
    """
    A private function located at `origin`, and the inputs that it takes. It makes the constant
    ones itself. `promises` gives the attributes of the argument for an input. If it `moves` the
    ops rather than copies them, the caller has to replace the uses of `results` that stay behind.
    """
    used = dict.fromkeys(inputs)
    constants = [value.owner for value in used if isinstance(value.owner, arith.ConstantOp)]
    passed = [value for value in used if not isinstance(value.owner, arith.ConstantOp)]
    type = [value.type for value in passed], [value.type for value in results]
    attributes = ArrayAttr(map(promises, passed))
    function = func.FuncOp(name, type, visibility="private", arg_attrs=attributes)
    function.location = origin.location
    emit = Emitter(function.body.block, None, origin.location)
    values = dict[SSAValue, SSAValue](zip(passed, function.args))
    for op in constants:
        emit.insert(op.clone(values))
    for op in ops:
        emit.insert(_taken(op, values) if moves else op.clone(values))
    emit.insert(func.ReturnOp(*(values.get(result, result) for result in results)))
    return function, passed
