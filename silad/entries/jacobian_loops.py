"""Wraps any function in its Jacobian, with a loop over directions."""

from collections.abc import Sequence
from math import ceil

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import TensorType, f32, f64
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, Expr
from ad_dialect.tape import FreeTapeOp, TapeOp
from silad.entries import buffers, numbering
from silad.entries.arrangement import Arrangement, Piece, jacobian_shape
from silad.entries.core import Core, Wrapper
from silad.entries.forward import pushforward
from silad.entries.request import Request
from silad.entries.reverse import pullback
from silad.entries.sweeps import clear_shadows, first_sweep, second_sweep
from silad.lowering.abi.leaves import Leaves, release, retain
from silad.lowering.abi.numbers import fixed_count, number_types
from silad.lowering.abi.shapes import Scalar, Shape
from silad.lowering.abi.tangent_forms import Crossing, StoredTangent, TangentForm
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.batching.axes import collapse
from silad.passes.batching.stacking import Loop, Stack, new_tensor
from silad.passes.expansions.indexing import allocate, read
from silad.passes.expansions.sizes import Size, as_size
from silad.plans.steps import Jacobian, Pullback, Pushforward

_WIDTH_FOR_ANY_COUNT = 4
"""Directions in a sweep if only the call tells how many there are. They may be few."""

_UNEVEN = "the tangents of two directions differ in shape"


def _call(emit: Emitter, core: Core, arguments: Leaves) -> Leaves:
    return emit.insert(func.CallOp(core.symbol, arguments, core.result_types)).results


def _placeholder(emit: Emitter, type: Attribute) -> SSAValue:
    if isa(type, TensorType):
        return allocate(emit, type, [emit.index(0)] * len(shape_of(type)))
    return emit.value(rt.NullOp()) if type == rt.ref else emit.constant(0, type)


class _Matrix:
    """A *model* is a tangent of which only the structure counts."""

    def __init__(self, core: Core, step: Jacobian):
        self.core, self.step = core, step
        self.request, self.wrapper = Request(core, step.argnums), Wrapper(core, "jacobian")
        self.emit = self.wrapper.emit
        self.arguments = self.wrapper.inner_parameters()
        self.input, self.output = self.request.gradient_shape, self.request.result_tangent
        self.input_model = [
            leaf
            for form, span in zip(self.request.forms, self.request.spans)
            for leaf in self._model(form, self.arguments[span.start : span.stop])
        ]

    def _model(self, form: TangentForm, value: Leaves) -> Leaves:
        emit = self.emit
        if isinstance(form, StoredTangent) and form.tangent == form.shape:
            retain(emit, value)
            return value
        direct = {leaf: value[leaf] for leaf in form.varying if value[leaf].type != rt.ref}
        tape = emit.value(TapeOp()) if len(direct) < len(form.varying) else None
        model = form.read(
            Crossing(emit, self.request.values, tape, is_reverse=False), value, direct
        )
        if tape is not None:
            emit.insert(FreeTapeOp(tape))
        return model

    def _unit(self, emit: Emitter, shape: Shape, model: Leaves, index: Expr) -> Leaves:
        """One at `index`, and zero elsewhere: all zero past the end."""

        def number(emit: Emitter, position: Expr, type: Attribute) -> SSAValue:
            return emit(position).eq(index).select(emit.constant(1, type), 0).value

        zero = emit(emit.index(0))
        return numbering.with_numbers(emit, self.request.values, shape, model, zero, number)

    def _rows(self, emit: Emitter, shape: Shape, tangents: Sequence[Leaves]) -> SSAValue:
        """The numbers of the tangents, one after another."""
        length = numbering.count(emit, shape, tangents[0])
        fixed = fixed_count(shape)
        total = (length * len(tangents)).value if fixed is None else fixed * len(tangents)
        rows = new_tensor(emit, f64 if "f64" in number_types(shape) else f32, [total])
        for index, tangent in enumerate(tangents):
            if index and fixed is None:
                emit.insert(
                    rt.CheckOp(numbering.count(emit, shape, tangent).eq(length).value, _UNEVEN)
                )
            rows = numbering.flatten(emit, shape, tangent, length * index, rows)
        return rows

    def _sweep(self, emit: Emitter, derivative: Core, width: int, first: Expr) -> list[Leaves]:
        """The tangents of the result for `width` directions, from the `first` on."""
        units = [self._unit(emit, self.input, self.input_model, first + i) for i in range(width)]
        seeds = [leaf for unit in units for leaf in unit]
        results = _call(emit, derivative, [*self.arguments, *seeds])
        numbering.discard(emit, seeds)
        each = len(results) // width
        return [results[i * each : (i + 1) * each] for i in range(width)]

    def by_columns(self, width: int, sweeps: int | None) -> Core:
        """There is at least one sweep, which gives the model of the result."""
        emit = self.emit
        derivative = pushforward(self.core, Pushforward(self.step.argnums, width, with_value=False))
        trips: Size = sweeps or 0
        if sweeps is None:
            needed = (numbering.count(emit, self.input, self.input_model) + (width - 1)) / width
            trips = needed.apply(arith.MaxSIOp, 1).value
        loop = Loop(emit, trips)
        tangents = self._sweep(loop.emit, derivative, width, loop.emit(loop.counter) * width)
        loop.stack_item(self._rows(loop.emit, self.output, tangents), Stack(trips))
        release(loop.emit, [leaf for tangent in tangents[1:] for leaf in tangent])
        for leaf in tangents[0]:

            def keep(earlier: SSAValue, leaf: SSAValue = leaf) -> SSAValue:
                release(loop.emit, [earlier])
                return leaf

            loop.carry(_placeholder(emit, leaf.type), keep)
        table, *model = loop.finish()
        return self._finish(table, model, forward=True)

    def by_rows(self) -> Core:
        """The function runs once."""
        emit, request = self.emit, self.request
        tape = emit.value(TapeOp())
        state = first_sweep(emit, request, tape, self.arguments)
        model = self._model(request.result_form, state.results)
        rows = as_size(numbering.count(emit, self.output, model).value)
        loop = Loop(emit, rows)
        inner = loop.emit
        clear_shadows(inner, tape, state)
        seed = self._unit(inner, self.output, model, inner(loop.counter))
        gradient = second_sweep(inner, request, tape, state, seed, last=False)
        loop.stack_item(self._rows(inner, self.input, [gradient]), Stack(rows))
        numbering.discard(inner, [*seed, *gradient])
        (table,) = loop.finish()
        emit.insert(FreeTapeOp(tape))
        release(emit, state.results)
        buffers.free(emit, [state.arguments[leaf] for leaf in request.written])
        buffers.free(emit, list(state.argument_shadows.values()))
        return self._finish(table, model, forward=False)

    def by_gradient(self) -> Core:
        """For a result that is one number."""
        emit, derivative = self.emit, pullback(self.core, Pullback(self.step.argnums))
        one = emit.constant(1, derivative.parameter_types[-1])
        gradient = _call(emit, derivative, [*self.arguments, one])
        table = self._rows(emit, self.input, [gradient])
        numbering.discard(emit, gradient)
        return self._finish(table, [one], forward=False)

    def _finish(self, table: SSAValue, output_model: Leaves, forward: bool) -> Core:
        """The `table` has all the numbers of one direction, then of the next."""
        emit, zero = self.emit, self.emit(self.emit.index(0))
        pieces = [Piece(self.output, output_model, zero), Piece(self.input, self.input_model, zero)]
        swept = pieces[0 if forward else 1]
        length = numbering.count(emit, swept.shape, swept.value)
        flat = collapse(emit, table, [range(len(shape_of(table.type)))])

        def number(emit: Emitter, of: Expr, by: Expr) -> SSAValue:
            direction, position = (by, of) if forward else (of, by)
            return read(emit, flat, [(emit(direction) * length + position).value])

        shape = jacobian_shape(self.request, self.step)
        made = Arrangement(self.request.values, number).make(emit, shape, pieces)
        release(emit, [*output_model, *self.input_model])
        return self.wrapper.finish([shape], made)


def jacobian_in_loops(core: Core, step: Jacobian) -> Core:
    matrix = _Matrix(core, step)
    if not step.forward:
        return matrix.by_gradient() if isinstance(matrix.output, Scalar) else matrix.by_rows()
    count = fixed_count(matrix.input)
    sweeps = None if count is None else max(1, ceil(count / step.width))
    if step.runs_once and sweeps != 1:
        return matrix.by_rows()
    if count is None or sweeps is None:
        return matrix.by_columns(min(step.width, _WIDTH_FOR_ANY_COUNT), None)
    return matrix.by_columns(max(1, ceil(count / sweeps)), sweeps)
