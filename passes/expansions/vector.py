"""`vector` ops, lane by lane: what is left is extracting and inserting single elements."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import product

from xdsl.dialects import vector
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, Expr, Value, is_float, ssa
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.expansions.combining import COMBINERS
from silad.passes.expansions.indexing import as_values, extent, is_tensor, read, shape_of, write
from silad.passes.expansions.table import Expansions, Replacement

VECTOR = Expansions()

Position = tuple[int, ...]

_RENAMED_KINDS = {"minui": "minu", "minsi": "mins", "maxui": "maxu", "maxsi": "maxs"}
"""The names that `vector.reduction` gives to kinds, and those of `COMBINERS`."""


def positions(type: Attribute) -> Iterator[Position]:
    return product(*map(range, shape_of(type)))


def _is_vector(value: SSAValue) -> bool:
    return isinstance(value.type, VectorType)


def lane(emit: Emitter, source: SSAValue, position: Sequence[int | SSAValue]) -> SSAValue:
    """One element of a vector. A scalar is the same everywhere."""
    if not isa(source.type, VectorType):
        return source
    return emit.value(vector.ExtractOp(source, position, source.type.element_type))


def tabulate(emit: Emitter, type: Attribute, element: Callable[[Position], Value]) -> SSAValue:
    """A vector with `element(position)` in each lane."""
    result = emit.constant(0, type)
    for position in positions(type):
        result = emit.value(vector.InsertOp(ssa(element(position)), result, position))
    return result


def lanewise(op: Operation, emit: Emitter) -> Replacement:
    """An op that acts on each lane of its vectors, as that op on each lane."""
    if len(op.results) != 1 or not _is_vector(op.results[0]):
        return None

    def element(position: Position) -> Expr:
        return emit(
            op.create(
                operands=[lane(emit, operand, position) for operand in op.operands],
                result_types=[get_element_type_or_self(op.results[0].type)],
                properties=dict(op.properties),
            )
        )

    return [tabulate(emit, op.results[0].type, element)]


@VECTOR.of(vector.ExtractOp)
def extract(op: vector.ExtractOp, emit: Emitter) -> Replacement:
    if not _is_vector(op.result):
        return None
    outer, source = op.get_mixed_position(), op.vector
    rank = len(shape_of(source.type))
    return [tabulate(emit, op.result.type, lambda at: lane(emit, source, (*outer, *at)[:rank]))]


@VECTOR.of(vector.InsertOp)
def insert(op: vector.InsertOp, emit: Emitter) -> Replacement:
    if not _is_vector(op.source):
        return None
    outer, result = op.get_mixed_position(), op.dest
    rank = len(shape_of(result.type))
    for at in positions(op.source.type):
        element = lane(emit, op.source, at)
        result = emit.value(vector.InsertOp(element, result, (*outer, *at)[:rank]))
    return [result]


@VECTOR.of(vector.BroadcastOp)
def broadcast(op: vector.BroadcastOp, emit: Emitter) -> Replacement:
    shape = shape_of(op.source.type)

    def element(at: Position) -> SSAValue:
        trailing = at[len(at) - len(shape) :]
        return lane(emit, op.source, [min(i, size - 1) for i, size in zip(trailing, shape)])

    return [tabulate(emit, op.vector.type, element)]


@VECTOR.of(vector.ShuffleOp)
def shuffle(op: vector.ShuffleOp, emit: Emitter) -> Replacement:
    rows: list[tuple[SSAValue, Position]] = []
    for source in (op.v1, op.v2):
        if shape := shape_of(source.type):
            rows += ((source, (row,)) for row in range(shape[0]))
        else:
            rows.append((source, ()))
    mask = op.mask.get_values()

    def element(at: Position) -> SSAValue:
        source, row = rows[mask[at[0]]]
        return lane(emit, source, (*row, *at[1:]))

    return [tabulate(emit, op.result.type, element)]


def combiner_name(kind: vector.CombiningKindAttr, type: Attribute) -> str:
    """The key of `COMBINERS` for this kind of reduction on numbers or vectors of a type."""
    name = _RENAMED_KINDS.get(kind.data.value, kind.data.value)
    if name not in COMBINERS:
        name += "f" if is_float(type) else "i"
    if name not in COMBINERS or name.endswith("f") != is_float(type):
        raise ValueError(f"there is no reduction '{kind.data.value}' of {type}")
    return name


@VECTOR.of(vector.ReductionOp)
def reduction(op: vector.ReductionOp, emit: Emitter) -> Replacement:
    kind = combiner_name(op.kind, op.dest.type)
    terms = [] if op.acc is None else [op.acc]
    terms += (lane(emit, op.vector, at) for at in positions(op.vector.type))
    return [reduce(lambda a, b: emit.value(COMBINERS[kind](a, b)), terms)]


@VECTOR.of(vector.CreateMaskOp)
def create_mask(op: vector.CreateMaskOp, emit: Emitter) -> Replacement:
    def inside(at: Position) -> Expr:
        indices = at or (0,)  # A mask without axes still has one limit.
        return reduce(Expr.__and__, (emit(limit) > i for limit, i in zip(op.operands, indices)))

    return [tabulate(emit, op.mask_vector.type, inside)]


class Transfer:
    """Which element of an array each lane of a vector stands for, and whether it takes part."""

    def __init__(self, op: Operation, array: SSAValue, start: Sequence[SSAValue], type: Attribute):
        if isinstance(element_of(array.type), VectorType):
            raise compile_error(op, f"{op.name} on an array of vectors is not supported")
        self.array, self.start, self.type = array, start, type
        self.mask: SSAValue | None = None
        if isinstance(op, vector.TransferReadOp | vector.TransferWriteOp):
            self.mask, map = op.mask, op.permutation_map.data
            in_bounds = [bool(flag.value.data) for flag in op.in_bounds]
        elif (rank := len(shape_of(type))) > len(start):
            raise compile_error(op, f"{op.name} of a vector with more axes than its buffer")
        else:
            map, in_bounds = AffineMap.minor_identity(len(start), rank), [True] * rank
        if isinstance(op, vector.MaskedLoadOp | vector.MaskedStoreOp):
            self.mask = op.mask
        # In the order of the array's axes, which is also that of the mask's.
        self.axes = sorted(
            (expr.position, vector_axis, in_bounds[vector_axis])
            for vector_axis, expr in enumerate(map.results)
            if isinstance(expr, AffineDimExpr)
        )

    def locate(
        self, emit: Emitter, at: Sequence[int | SSAValue]
    ) -> tuple[list[SSAValue], Expr | None]:
        """The indices of a lane's element, and whether it takes part, unless it always does."""
        indices = list(self.start)
        conditions: list[Expr] = []
        for axis, vector_axis, in_bounds in self.axes:
            indices[axis] = (emit(indices[axis]) + at[vector_axis]).value
            if not in_bounds:
                conditions.append(emit(indices[axis]) < extent(emit, self.array, axis))
        if (mask := self.mask) is not None:
            position = [at[vector_axis] for _, vector_axis, _ in self.axes]
            if not position:
                position = [0] * len(shape_of(mask.type))
            if is_tensor(mask):
                conditions.append(emit(read(emit, mask, as_values(emit, position))))
            else:
                conditions.append(emit(lane(emit, mask, position)))
        return indices, reduce(Expr.__and__, conditions) if conditions else None

    def load(self, emit: Emitter, padding: SSAValue) -> Replacement:
        def element(at: Position) -> SSAValue:
            indices, enabled = self.locate(emit, at)
            if enabled is None:
                return read(emit, self.array, indices)
            return emit.branch(
                enabled,
                lambda emit: [read(emit, self.array, indices)],
                lambda emit: [lane(emit, padding, at)],
            )[0]

        return [tabulate(emit, self.type, element)]

    def store(self, emit: Emitter, source: SSAValue) -> Replacement:
        def put(tensors: Sequence[SSAValue], at: Position) -> Sequence[SSAValue]:
            indices, enabled = self.locate(emit, at)

            def update(emit: Emitter) -> Sequence[SSAValue]:
                array = tensors[0] if tensors else self.array
                updated = write(emit, lane(emit, source, at), array, indices)
                return [updated] if tensors else []

            if enabled is None:
                return update(emit)
            return emit.branch(enabled, update, lambda _: tensors)

        # A tensor is a new value after each write, and a buffer is not.
        tensors: Sequence[SSAValue] = [self.array] if is_tensor(self.array) else []
        for at in positions(self.type):
            tensors = put(tensors, at)
        return tensors


@VECTOR.of(vector.LoadOp)
def load(op: vector.LoadOp, emit: Emitter) -> Replacement:
    if element_of(op.base.type) == op.result.type:
        return [read(emit, op.base, op.indices)]
    transfer = Transfer(op, op.base, op.indices, op.result.type)
    return transfer.load(emit, padding=emit.constant(0, op.result.type))


@VECTOR.of(vector.StoreOp)
def store(op: vector.StoreOp, emit: Emitter) -> Replacement:
    if element_of(op.base.type) == op.vector.type:
        write(emit, op.vector, op.base, op.indices)
        return ()
    return Transfer(op, op.base, op.indices, op.vector.type).store(emit, op.vector)


@VECTOR.of(vector.MaskedLoadOp)
def masked_load(op: vector.MaskedLoadOp, emit: Emitter) -> Replacement:
    return Transfer(op, op.base, op.indices, op.result.type).load(emit, op.pass_thru)


@VECTOR.of(vector.MaskedStoreOp)
def masked_store(op: vector.MaskedStoreOp, emit: Emitter) -> Replacement:
    source = op.value_to_store
    return Transfer(op, op.base, op.indices, source.type).store(emit, source)


@VECTOR.of(vector.TransferReadOp)
def transfer_read(op: vector.TransferReadOp, emit: Emitter) -> Replacement:
    return Transfer(op, op.source, op.indices, op.result.type).load(emit, op.padding)


@VECTOR.of(vector.TransferWriteOp)
def transfer_write(op: vector.TransferWriteOp, emit: Emitter) -> Replacement:
    return Transfer(op, op.source, op.indices, op.vector.type).store(emit, op.vector)
