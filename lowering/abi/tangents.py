"""
Emits core IR that copies values of a given shape, and moves tangents in and out of their shadows.

A tangent exists in two forms. Users see a *tangent value*, of the value's tangent shape. Requests
for derivatives see *direct* tangents, one for each leaf that is a number or a buffer, and find
those of arrays' elements in `rt.shadow`s.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import islice

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, f32, f64, i1
from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, Expr, Value
from ad_dialect.tangents import AddOp, StopGradientOp
from silad.lowering.abi.leaves import (
    Elements,
    Leaves,
    leaf_type,
    length_of,
    release,
    repeat,
    retain,
)
from silad.lowering.abi.shapes import (
    REF,
    TAG,
    Array,
    Record,
    Scalar,
    Shape,
    Variant,
    field_tangent,
    leaves,
    members,
    pack,
    parts,
    tangent_parts,
    tangent_shape,
)

MISFIT = "a tangent array must be as long as its array, or empty"


def _unless_null(
    emit: Emitter, array: SSAValue, may_be_null: bool, make: Callable[[Emitter], SSAValue]
) -> SSAValue:
    if not may_be_null:
        return make(emit)
    null = emit.value(rt.NullOp())
    is_null = emit.value(rt.SameOp(array, null))
    return emit.branch(is_null, lambda _: [null], lambda inner: [make(inner)])[0]


def _has_cases(shape: Shape) -> bool:
    """Whether an array among the leaves may belong to another case of a variant, and so be null."""
    return TAG in leaves(shape)


def _numbers_in(shape: Shape) -> list[int]:
    return [leaf for leaf, part in tangent_parts(shape) if _is_number(part)]


def _is_number(part: Shape) -> bool:
    return isinstance(part, Scalar) and part.is_float


def _check_cases(
    emit: Emitter, shape: Shape, value: Leaves, tangent: Leaves, inactive: Sequence[Expr] = ()
) -> None:
    """
    A tangent in another case than its value must be zero, unless the value has no numbers. Nothing
    is asked while one of `inactive` holds: then an enclosing variant is in another case.
    """
    if not isinstance(shape, Record | Variant) or not _has_cases(shape):
        return
    value_leaves, tangent_leaves = iter(value), iter(tangent)
    if isinstance(shape, Variant):
        _check_tag(emit, shape, value, tangent, inactive)
        value_leaves, tangent_leaves = iter(value[1:]), iter(tangent[1:])
    for tag, field in enumerate(members(shape)):
        part = list(islice(value_leaves, len(leaves(field.shape))))
        if (part_tangent := field_tangent(field)) is None:
            continue
        in_other_case = [emit(value[0]).ne(tag)] if isinstance(shape, Variant) else []
        piece = list(islice(tangent_leaves, len(leaves(part_tangent))))
        _check_cases(emit, field.shape, part, piece, [*inactive, *in_other_case])


def _check_tag(
    emit: Emitter, shape: Variant, value: Leaves, tangent: Leaves, inactive: Sequence[Expr]
) -> None:
    without_tangent = [tag for tag, case in enumerate(shape.cases) if field_tangent(case) is None]
    numbers = [x for x in tangent if x.type in (f32, f64)]
    if not numbers or len(shape.cases) - len(without_tangent) < 2:
        return
    case = emit(value[0])
    is_zero = reduce(Expr.__and__, (emit(x).eq(0) for x in numbers))
    has_no_numbers = [case.eq(tag) for tag in without_tangent]
    fits = reduce(Expr.__or__, [*inactive, *has_no_numbers, is_zero], case.eq(tangent[0]))
    emit.insert(rt.CheckOp(fits.value, "a tangent must be in the case of its value"))


def add_to_shadows(
    emit: Emitter,
    tape: SSAValue | None,
    shape: Shape,
    value: Leaves,
    tangent: Leaves,
    is_of_tangent: bool = False,
) -> dict[int, SSAValue]:
    """
    Adds a borrowed tangent value to the shadows of `value`, and gives the direct tangents by leaf.

    An empty array is zero. One whose length differs from the value's in any other way traps. Only a
    shape without arrays needs no tape. If `value` is itself a tangent, its empty arrays fit any.
    """
    _check_cases(emit, shape, value, tangent)
    direct: dict[int, SSAValue] = {}
    for (leaf, part), piece in zip(tangent_parts(shape), tangent, strict=True):
        if isinstance(part, Array):
            assert tape is not None
            _add_array(emit, tape, part.element, value[leaf], piece, is_of_tangent)
        elif part != Scalar(TAG):
            direct[leaf] = piece
    return direct


def _add_array(
    emit: Emitter,
    tape: SSAValue,
    element: Shape,
    array: SSAValue,
    tangent: SSAValue,
    is_of_tangent: bool,
) -> None:
    element_tangent = tangent_shape(element)
    assert element_tangent is not None
    count, size = length_of(emit, tangent), length_of(emit, array)
    if is_of_tangent:
        count = size.eq(0).select(count.like(0), count)
    fits = count.eq(0) | count.eq(size)
    emit.insert(rt.CheckOp(fits.value, MISFIT))
    values, tangents = Elements(element, array), Elements(element_tangent, tangent)
    shadow = Elements(element, emit.value(rt.ShadowOp(tape, array)))

    def add(inner: Emitter, i: SSAValue) -> None:
        loaded = values.load_all(inner, i), tangents.load_all(inner, i)
        for leaf, number in add_to_shadows(inner, tape, element, *loaded, is_of_tangent).items():
            shadow.store(inner, i, leaf, inner.value(AddOp(shadow.load(inner, i, leaf), number)))

    repeat(emit, count, add)


class Values:
    """Makes new values, which the caller owns. Their destructors are added to `module`."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._defined = {op.sym_name.data for op in module.ops if isinstance(op, func.FuncOp)}

    def array_destructor(self, emit: Emitter, element: Shape) -> str | None:
        """The function that releases an array's elements, if they hold references."""
        types = leaves(element)
        if REF not in types:
            return None
        name = ".".join(("silad.destroy_array", *types))
        if name not in self._defined:
            self._defined.add(name)
            destructor = func.FuncOp(name, ([rt.ref], []), visibility="private")
            destructor.location = emit.location
            body = emit.at_end(destructor.body.block)
            elements = Elements(element, destructor.args[0])
            held = [leaf for leaf, type in enumerate(types) if type == REF]
            repeat(
                body,
                length_of(body, elements.array),
                lambda inner, i: release(inner, [elements.load(inner, i, leaf) for leaf in held]),
            )
            body.insert(func.ReturnOp())
            self._module.body.block.add_op(destructor)
        return name

    def new_array(self, emit: Emitter, element: Shape, count: Value) -> SSAValue:
        """An array whose `count` elements the caller must store."""
        size = emit(count) * pack(leaves(element))[1]
        array = emit.value(rt.AllocOp(size.value, self.array_destructor(emit, element)))
        emit.insert(rt.SetLengthOp(array, emit(count).value))
        return array

    def _tabulate(
        self,
        emit: Emitter,
        element: Shape,
        count: Value,
        make: Callable[[Emitter, SSAValue], Leaves],
    ) -> SSAValue:
        elements = Elements(element, self.new_array(emit, element, count))

        def fill(inner: Emitter, i: SSAValue) -> None:
            for leaf, value in enumerate(make(inner, i)):
                elements.store(inner, i, leaf, value)

        repeat(emit, count, fill)
        return elements.array

    def _copy_numbers(
        self, emit: Emitter, element: Scalar, source: SSAValue, count: Expr
    ) -> SSAValue:
        array, start = self.new_array(emit, element, count), emit.i64(0)
        emit.insert(rt.CopyOp(source, start, array, start, count.value, leaf_type(element.type)))
        return array

    def deep_copy(
        self, emit: Emitter, shape: Shape, value: Leaves, *, stop_gradient: bool = False
    ) -> list[SSAValue]:
        """
        A copy that shares no array with anything, so that each has a shadow to itself. Text and
        opaque values are only retained.
        """
        copy = list(value)
        for leaf, part, _ in parts(shape):
            if isinstance(part, Array):
                copy[leaf] = self._copy_array(
                    emit, part.element, value[leaf], _has_cases(shape), stop_gradient
                )
            elif stop_gradient and _is_number(part):
                copy[leaf] = emit.value(StopGradientOp(value[leaf]))
            else:
                retain(emit, value[leaf : leaf + len(leaves(part))])
        return copy

    def _copy_array(
        self, emit: Emitter, element: Shape, array: SSAValue, may_be_null: bool, stop: bool
    ) -> SSAValue:
        def copy_element(inner: Emitter, i: SSAValue) -> Leaves:
            loaded = Elements(element, array).load_all(inner, i)
            return self.deep_copy(inner, element, loaded, stop_gradient=stop)

        def copy(inner: Emitter) -> SSAValue:
            if isinstance(element, Scalar) and leaf_type(element.type) != i1 and not stop:
                return self._copy_numbers(inner, element, array, length_of(inner, array))
            return self._tabulate(inner, element, length_of(inner, array), copy_element)

        return _unless_null(emit, array, may_be_null, copy)

    def zero(self, emit: Emitter, shape: Shape) -> list[SSAValue]:
        """The zero of a tangent shape: arrays are empty, and a variant is in its first case."""
        if isinstance(shape, Array):
            return [self.new_array(emit, shape.element, emit.i64(0))]
        if isinstance(shape, Scalar):
            return [emit.constant(0, leaf_type(shape.type))]
        if isinstance(shape, Record):
            return [leaf for field in shape.fields for leaf in self.zero(emit, field.shape)]
        assert isinstance(shape, Variant)
        first = [emit.constant(0, leaf_type(TAG)), *self.zero(emit, shape.cases[0].shape)]
        return first + [
            emit.value(rt.NullOp()) if leaf == REF else emit.constant(0, leaf_type(leaf))
            for leaf in leaves(shape)[len(first) :]
        ]

    def read_shadows(
        self,
        emit: Emitter,
        tape: SSAValue | None,
        shape: Shape,
        value: Leaves,
        direct: Mapping[int, SSAValue],
        *,
        take: bool = False,
    ) -> list[SSAValue]:
        """
        The tangent value that the shadows of `value` and the direct tangents, by leaf, make up.

        If the tape will only be freed after this, `take` lets the shadow of an array of numbers
        serve as its tangent without a copy.
        """
        tangent: list[SSAValue] = []
        for leaf, part in tangent_parts(shape):
            if isinstance(part, Array):
                assert tape is not None
                tangent.append(
                    self._read_array(emit, tape, part.element, value[leaf], _has_cases(shape), take)
                )
            else:
                tangent.append(value[leaf] if part == Scalar(TAG) else direct[leaf])
        return tangent

    def _read_array(
        self,
        emit: Emitter,
        tape: SSAValue,
        element: Shape,
        array: SSAValue,
        may_be_null: bool,
        take: bool,
    ) -> SSAValue:
        element_tangent = tangent_shape(element)
        assert element_tangent is not None

        def read(outer: Emitter) -> SSAValue:
            count = length_of(outer, array)
            shadow = Elements(element, outer.value(rt.ShadowOp(tape, array)))

            def read_element(inner: Emitter, i: SSAValue) -> Leaves:
                direct = {leaf: shadow.load(inner, i, leaf) for leaf in _numbers_in(element)}
                loaded = Elements(element, array).load_all(inner, i)
                return self.read_shadows(inner, tape, element, loaded, direct, take=take)

            if not isinstance(element, Scalar):
                return self._tabulate(outer, element_tangent, count, read_element)
            if not take:
                return self._copy_numbers(outer, element, shadow.array, count)
            outer.insert(rt.RetainOp(shadow.array))
            outer.insert(rt.SetLengthOp(shadow.array, count.value))
            return shadow.array

        return _unless_null(emit, array, may_be_null, read)
