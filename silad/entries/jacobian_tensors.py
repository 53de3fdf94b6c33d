"""Wraps a function of tensors in its Jacobian, with an `ad.matrix` for each set of directions."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ad_dialect.batching import MatrixOp
from ad_dialect.emit import Emitter
from ad_dialect.requests import UNINSPECTED, JVPOp, VJPOp
from silad.entries.arrangement import jacobian_shape
from silad.entries.core import Core, Wrapper
from silad.entries.request import Request
from silad.lowering.abi.frame import atoms
from silad.lowering.abi.leaves import Leaves
from silad.lowering.abi.shapes import Field
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.expansions.indexing import is_tensor, read
from silad.plans.steps import Jacobian


def _column_function(request: Request, parameter: int) -> Core:
    """`(arguments, a tangent of one) -> the tangents of the results`"""
    core, wrapper = request.core, Wrapper(request.core, "column")
    arguments = wrapper.inner_parameters()
    field = core.signature.parameters[parameter]
    tangents = wrapper.parameter(Field("tangent", field.shape), [arguments[parameter].type])
    types = [*core.result_types, *request.result_types(request.of)]
    jvp = JVPOp(core.symbol, arguments, [parameter], request.of, types, tangents=tangents)
    jvp.attributes[UNINSPECTED] = UnitAttr()
    results = wrapper.emit.insert(jvp).results[len(core.result_types) :]
    return wrapper.finish([request.result_tangent], results)


def _row_function(request: Request, result: int) -> Core:
    """`(arguments, a cotangent of one result) -> the gradient`"""
    core, wrapper = request.core, Wrapper(request.core, "row")
    arguments = wrapper.inner_parameters()
    field = Field("cotangent", list(atoms(core.signature.results))[result])
    seeds = wrapper.parameter(field, [core.result_types[result]])
    types = [*core.result_types, *request.parameter_types(request.wrt)]
    vjp = VJPOp(core.symbol, arguments, request.wrt, [result], types, seeds=seeds)
    vjp.attributes[UNINSPECTED] = UnitAttr()
    adjoints = dict(zip(request.wrt, wrapper.emit.insert(vjp).results[len(core.result_types) :]))
    return wrapper.finish([request.gradient_shape], [adjoints[i] for i in request.chosen])


def _matrix(
    emit: Emitter, linear: Core, arguments: Leaves, extents: Leaves, transposed: bool
) -> Leaves:
    """A block for each result of a function that is linear in its last parameter."""
    seed = linear.parameter_types[-1]
    own = shape_of(seed)
    if not own:
        call = func.CallOp(linear.symbol, [*arguments, emit.constant(1, seed)], linear.result_types)
        results = emit.insert(call).results
        return [read(emit, r, ()) if is_tensor(r) and not shape_of(r.type) else r for r in results]

    def block(type: Attribute) -> Attribute:
        shape = [*own, *shape_of(type)] if transposed else [*shape_of(type), *own]
        return TensorType(element_of(type), shape)

    types = [*map(block, linear.result_types)]
    return emit.insert(
        MatrixOp(linear.symbol, arguments, extents, types, transposed=transposed)
    ).results


def _result_extents(emit: Emitter, core: Core, arguments: Leaves) -> Sequence[Leaves]:
    """Those that the types leave open, which only a run can tell."""
    if not any(DYNAMIC_INDEX in shape_of(type) for type in core.result_types):
        return [() for _ in core.result_types]
    results = emit.insert(func.CallOp(core.symbol, arguments, core.result_types)).results
    return [emit.tensor_extents(result) for result in results]


def jacobian_of_tensors(core: Core, step: Jacobian) -> Core:
    """Each parameter is one number or tensor, so its position is that of its leaf."""
    request, wrapper = Request(core, step.argnums), Wrapper(core, "jacobian")
    emit, arguments = wrapper.emit, wrapper.inner_parameters()
    blocks: list[SSAValue] = []
    if step.forward:
        columns = [
            _matrix(
                emit,
                _column_function(request, index),
                arguments,
                emit.tensor_extents(arguments[index]),
                transposed=False,
            )
            for index in request.chosen
        ]
        blocks += (block for row in zip(*columns) for block in row)
    else:
        extents = _result_extents(emit, core, arguments)
        for index in request.of:
            linear = _row_function(request, index)
            blocks += _matrix(emit, linear, arguments, extents[index], transposed=True)
    return wrapper.finish([jacobian_shape(request, step)], blocks)
