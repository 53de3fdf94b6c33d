"""Wraps a function in one that runs it for each item of a batch."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType, i64
from xdsl.ir import SSAValue

from ad_dialect.batching import BatchOp
from ad_dialect.diagnostics import compile_error, not_differentiable
from ad_dialect.emit import Emitter
from silad.entries import numbering
from silad.entries.batch_parameters import Mapped, Parameters
from silad.entries.by_value import by_value, is_of_tensors
from silad.entries.core import Core, Wrapper
from silad.lowering.abi.leaves import Elements, Leaves, leaf_type, release
from silad.lowering.abi.numbers import as_block
from silad.lowering.abi.shapes import Array, Buffer, Opaque, Record, Scalar, Shape, leaves
from silad.lowering.abi.tangents import Values
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.batching.stacking import Loop, Stack, new_tensor
from silad.passes.expansions.indexing import (
    write,
)
from silad.plans.steps import Batch


def _is_listed(shape: Shape) -> bool:
    """Whether a batch of results is an array of them. Nested arrays may be ragged."""
    return not isinstance(shape.element if isinstance(shape, Array) else shape, Scalar | Buffer)


def _batched_result(core: Core, shape: Shape) -> Shape:
    if isinstance(shape, Record):
        fields = (replace(f, shape=_batched_result(core, f.shape)) for f in shape.fields)
        return Record(tuple(fields), shape.name)
    if isinstance(shape, Opaque):
        raise compile_error(core.function, f"cannot return a batch of {shape.name}")
    if _is_listed(shape) or (grid := as_block(shape)) is None:
        return Array(shape)
    return Buffer("tensor", grid[0], (None, *grid[1]))


def _members(shape: Shape) -> list[Shape]:
    if not isinstance(shape, Record):
        return [shape]
    return [member for field in shape.fields for member in _members(field.shape)]


def _as_tensor(emit: Emitter, number: Shape, array: SSAValue) -> SSAValue:
    """Takes over the array."""
    length, elements = numbering.array_length(emit, array), Elements(number, array)

    def move(emit: Emitter, i: SSAValue, made: Leaves) -> Leaves:
        return [write(emit, elements.load(emit, emit.index_cast(i, i64), 0), made[0], [i])]

    empty = new_tensor(emit, leaf_type(elements.leaves[0]), [length.value])
    (made,) = emit.loop(emit.index(0), length, move, [empty]).results
    release(emit, [array])
    return made


def _in_a_loop(core: Core, emit: Emitter, parameters: Parameters, count: SSAValue) -> Leaves:
    values, loop = Values(core.module), Loop(emit, count)
    inner, index = loop.emit, loop.counter
    items = [
        part.item(inner, values, index) if isinstance(part, Mapped) else [part]
        for part in parameters.parts
    ]
    call = func.CallOp(core.symbol, [leaf for each in items for leaf in each], core.result_types)
    results = iter(inner.insert(call).results)
    for part, used in zip(parameters.parts, items):
        if isinstance(part, Mapped):
            part.put_back(inner, index, used)
    lists: list[SSAValue | None] = []
    for shape in (member for result in core.signature.results for member in _members(result)):
        own = [next(results) for _ in leaves(shape)]
        if not _is_listed(shape):
            value = _as_tensor(inner, shape.element, *own) if isinstance(shape, Array) else own[0]
            loop.stack_item(value, Stack(count))
            lists.append(None)
            continue
        lists.append(array := values.new_array(emit, shape, emit.index_cast(count, i64)))
        for leaf, value in enumerate(own):
            Elements(shape, array).store(inner, inner.index_cast(index, i64), leaf, value)
    stacks = iter(loop.finish())
    return [array or next(stacks) for array in lists]


def _at_once(core: Core, emit: Emitter, parameters: Parameters) -> Leaves:
    arguments = [part.value if isinstance(part, Mapped) else part for part in parameters.parts]
    axes = [part.axis if isinstance(part, Mapped) else None for part in parameters.parts]
    types = [TensorType(element_of(t), [DYNAMIC_INDEX, *shape_of(t)]) for t in core.result_types]
    return emit.insert(BatchOp(core.symbol, arguments, axes, types)).results


def _refuse_own_tangents(core: Core, axes: Sequence[int | None]) -> None:
    if core.tangents.results or any(axes[index] is not None for index in core.tangents.parameters):
        raise not_differentiable(
            core.function,
            f"a batch of '{core.name}' has no derivative, since it maps a type whose tangent has "
            "another form than its value; apply vmap to the derivative instead",
        )


def batch(core: Core, step: Batch, *, is_differentiated: bool) -> Core:
    core = by_value(core)
    axes = step.axes(len(core.signature.parameters), core.name)
    if is_differentiated:
        _refuse_own_tangents(core, axes)
    wrapper = Wrapper(core, "vmap")
    parameters = Parameters(core, wrapper, axes)
    shapes = [_batched_result(core, shape) for shape in core.signature.results]
    count = parameters.count(wrapper.emit)
    if is_of_tensors(core):
        results = _at_once(core, wrapper.emit, parameters)
    else:
        results = _in_a_loop(core, wrapper.emit, parameters, count)
    return replace(wrapper.finish(shapes, results), written=core.written)
