"""Each lane that takes part as an access of its own."""

from collections.abc import Sequence
from itertools import product

from xdsl.dialects import memref, vector
from xdsl.ir import Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import INDEX, Emitter
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops import vector_memory as ops
from silad.passes.expansions.composite.indices import delinearized, linearized
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.indexing import as_values, extents, is_tensor, read, write
from silad.passes.expansions.table import Replacement, replace
from silad.passes.expansions.vector import Position, lane, positions, tabulate

_Access = ops.GatherOp | ops.ScatterOp | ops.ExpandLoadOp | ops.CompressStoreOp


def _distances(op: _Access, emit: Emitter) -> dict[Position, SSAValue]:
    """How many cells each lane's is past that of the op's offsets."""
    lanes = list(positions(op.mask.type))
    if isinstance(op, ops.GatherOp | ops.ScatterOp):
        return {at: emit.index_cast(lane(emit, op.indices, at), INDEX) for at in lanes}
    distances: dict[Position, SSAValue] = {}
    count = emit(emit.index(0))
    for at in lanes:
        distances[at] = count.value
        count = emit(lane(emit, op.mask, at)).select(count + 1, count)
    return distances


def _cell(op: _Access, emit: Emitter, distance: SSAValue) -> list[SSAValue]:
    """MLIR's vectorizer relies on a distance running on from one row into the next."""
    basis = extents(emit, op.base)[1:]
    return delinearized(linearized(emit, op.offsets, basis) + distance, basis)


@COMPOSITE.of(ops.GatherOp, ops.ExpandLoadOp)
def gather(op: ops.GatherOp | ops.ExpandLoadOp, emit: Emitter) -> Replacement:
    distances = _distances(op, emit)

    def element(at: Position) -> SSAValue:
        return emit.branch(
            lane(emit, op.mask, at),
            lambda emit: [read(emit, op.base, _cell(op, emit, distances[at]))],
            lambda emit: [lane(emit, op.values, at)],
        )[0]

    return [tabulate(emit, op.result.type, element)]


@COMPOSITE.of(ops.ScatterOp, ops.CompressStoreOp)
def scatter(op: ops.ScatterOp | ops.CompressStoreOp, emit: Emitter) -> Replacement:
    def put(tensors: Sequence[SSAValue], at: Position, distance: SSAValue) -> Sequence[SSAValue]:
        def update(emit: Emitter) -> Sequence[SSAValue]:
            array = tensors[0] if tensors else op.base
            updated = write(emit, lane(emit, op.values, at), array, _cell(op, emit, distance))
            return [updated] if tensors else []

        return emit.branch(lane(emit, op.mask, at), update, lambda _: tensors)

    # A tensor is a new value after each write, and a buffer is not.
    tensors: Sequence[SSAValue] = [op.base] if is_tensor(op.base) else []
    for at, distance in _distances(op, emit).items():
        tensors = put(tensors, at, distance)
    return tensors


def _access_by_rows(access: Operation, rows: SSAValue) -> None:
    """Restates a load or store of a whole vector on the buffer that holds its rows."""
    assert isinstance(access, memref.LoadOp | memref.StoreOp)
    emit, shape = Emitter.before(access), shape_of(rows.type)[len(access.indices) :]
    places = {at: [*access.indices, *as_values(emit, at)] for at in product(*map(range, shape))}
    if isinstance(access, memref.StoreOp):
        for at, place in places.items():
            row = emit.value(vector.ExtractOp(access.value, at, element_of(rows.type)))
            write(emit, row, rows, place)
        return replace(access, ())
    whole = emit.constant(0, access.res.type)
    for at, place in places.items():
        whole = emit.value(vector.InsertOp(read(emit, rows, place), whole, at))
    replace(access, [whole])


@COMPOSITE.of(ops.TypeCastOp)
def type_cast(op: ops.TypeCastOp, emit: Emitter) -> Replacement:
    """
    `convert-vector-to-scf` takes a vector apart through a buffer on the stack. That buffer gets
    the cast's type, since no view may change the type of a cell.
    """
    buffer, type = op.source, op.result.type
    if buffer.type == type:
        return [buffer]
    users = [use.operation for use in buffer.uses]
    casts = [user for user in users if isinstance(user, ops.TypeCastOp)]
    accesses = [user for user in users if isinstance(user, memref.LoadOp | memref.StoreOp)]
    if (
        not isinstance(buffer.owner, memref.AllocaOp)
        or buffer.owner.operands
        or len(shape_of(type)) < len(shape_of(buffer.type))
        or any(len(shape_of(cast.result.type)) < len(shape_of(type)) for cast in casts)
        or len(casts) + len(accesses) < len(users)
    ):
        reason = (
            "must split the vectors of a memref.alloca that is otherwise only loaded and stored"
        )
        raise compile_error(op, f"{op.name} {reason}")
    allocation = memref.AllocaOp.get(type.element_type, shape=type.get_shape())
    rows = Emitter.before(buffer.owner).value(allocation)
    for access in accesses:
        _access_by_rows(access, rows)
    for cast in casts:
        cast.operands = [rows]
    return [rows]
