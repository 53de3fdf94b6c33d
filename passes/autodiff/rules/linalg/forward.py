"""Forward mode for `linalg.generic`: one more generic over the same loops."""

from collections.abc import Sequence

from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.rules.linalg.body import BodyCopy
from silad.passes.autodiff.rules.linalg.structure import ArrayBuilder, Role, operands_of


def active_outputs(op: linalg.GenericOp, lin: Linearizer) -> list[int]:
    """The outputs that carry a derivative, even if only while the op runs."""
    elements = op.body.block.args[len(op.inputs) :]
    return [
        index
        for index, (final, element) in enumerate(zip(op.results or op.outputs, elements))
        if lin.rules.value(element.type) and (lin.is_active(final) or lin.is_active(element))
    ]


def differential(op: linalg.GenericOp, lin: Linearizer) -> None:
    # It goes first, while the outputs still have their old contents.
    builder = ArrayBuilder(Emitter.before(op), bool(op.results))
    operands, first_output = operands_of(op), len(op.inputs)
    of = active_outputs(op, lin)
    varied = [i for i in range(first_output) if lin.is_active(operands[i].element)]
    written = [first_output + index for index in of]
    running = [i for i, operand in enumerate(operands) if operand.role is Role.RECURRENT]
    steady = [i for i in range(len(operands)) if i not in running]

    def tangent(index: int) -> IndexedOperand:
        array, map = operands[index].access
        return IndexedOperand(lin.tangent(array, builder.emit), map)

    def body(emit: Emitter, elements: Sequence[SSAValue]) -> Sequence[SSAValue]:
        # The elements come in the order of the operands below. Each `zip` takes its own share.
        rest = iter(elements)
        primals, tangents = dict(zip(steady, rest)), dict(zip(varied, rest))
        primals |= zip(running, rest)
        tangents |= zip(written, rest)
        in_order = [primals[i] for i in range(len(operands))]
        values, results = BodyCopy(op, lin, list(tangents)).forward(emit, in_order, tangents, of)
        return [*(values[i - first_output] for i in running), *results]

    inputs = [*(operands[i].access for i in steady), *map(tangent, varied)]
    # A recurrent output is computed again beside its tangent, in a copy.
    copies = [
        IndexedOperand(builder.copy(operands[i].array), operands[i].access.map) for i in running
    ]
    results = builder.generic(inputs, [*copies, *map(tangent, written)], body)
    builder.close()
    if op.results:
        for index, result in zip(of, results[len(copies) :]):
            lin.set_tangent(op.results[index], result)
