"""The `ad-block-contractions` pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from xdsl.context import Context
from xdsl.dialects import arith, memref, vector
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    ModuleOp,
    VectorType,
)
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ad_dialect.contractions import Axes, ContractOp
from ad_dialect.emit import INDEX, Emitter
from ad_dialect.lanes import ForkOp
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.analysis.nesting import nested_ops
from silad.passes.contractions.arrangement import Geometry, guess, total
from silad.passes.contractions.blocks import Multiply
from silad.passes.contractions.offsets import Group, LoopRecord, Operand, describe
from silad.passes.contractions.shapes import Tile
from silad.passes.contractions.writer import pieces, run_type
from silad.passes.editing import erase
from silad.passes.expansions.addresses import cell_range
from silad.passes.expansions.indexing import as_values
from silad.passes.expansions.sizes import Size
from silad.passes.routines.library import Library, Site

_LEAST_WORK_OF_A_THREAD = 1 << 18
"""In products of two numbers."""

_COST_OF_PACKING = 12
"""Of one number, in products."""

_Groups = list[list[LoopRecord]]


def _record(geometries: Sequence[Geometry], axes: Axes) -> LoopRecord:
    places = list(zip(geometries, axes))
    extents = [geometry.extents[axis] for geometry, axis in places if axis is not None]
    strides = [0 if axis is None else geometry.strides[axis] for geometry, axis in places]
    return LoopRecord(extents[0], 0, strides)


def _size(group: Sequence[LoopRecord]) -> int:
    return prod(guess(loop.extent) for loop in group)


def _divide(emit: Emitter, op: ContractOp, groups: _Groups, tile: Tile, threads: int) -> bool:
    """
    Shares out one loop over the result, if that pays. Each sum is then taken by one thread, in the
    same order as without threads.
    """
    sizes = [_size(group) for group in groups]
    if threads == 1 or prod(sizes) < threads * _LEAST_WORK_OF_A_THREAD:
        return False

    def grain(group: int, position: int) -> int:
        """So many iterations of the loop fill a tile."""
        side = (1, tile.rows, tile.columns)[group]
        return -(-side // _size(groups[group][position + 1 :]))

    def time(choice: tuple[int, int]) -> float:
        group, position = choice
        extent, step = guess(groups[group][position].extent), grain(group, position)
        shares: list[float] = list(sizes)
        shares[group] *= min(-(-extent // (threads * step)) * step / extent, 1)
        batch, rows, columns, _ = shares
        return batch * (rows * columns + _COST_OF_PACKING * (rows / 2 + columns))

    choices = [
        (group, position)
        for group, loops in enumerate(op.groups()[: Group.TERMS])
        for position, axes in enumerate(loops)
        if axes[Operand.OUT] not in op.overlapping_axes
    ]
    if not choices:
        return False
    group, position = min(choices, key=time)
    loop, step = groups[group][position], grain(group, position)
    if isinstance(loop.extent, int):
        share = -(-loop.extent // (threads * step)) * step
    else:
        share = (pieces(emit(loop.extent), threads * step) * step).value
    groups[group][position] = loop._replace(share=share)
    return True


def _run(group: Sequence[LoopRecord], operand: Operand) -> int:
    """Along how many adjacent cells the innermost loop runs."""
    return guess(group[-1].extent) if group and group[-1].strides[operand] == 1 else 1


def _packs_lhs(groups: _Groups, tile: Tile) -> bool:
    """Rows are read where they lie if their terms are adjacent, or if few tiles read them."""
    is_scattered = _run(groups[Group.TERMS], Operand.LHS) == 1
    return is_scattered and _size(groups[Group.COLUMNS]) > 2 * tile.columns


def _turns_rhs(groups: _Groups) -> bool:
    return _run(groups[Group.TERMS], Operand.RHS) > _run(groups[Group.COLUMNS], Operand.RHS)


def _stored(emit: Emitter, numbers: Sequence[Size]) -> SSAValue:
    """The numbers, in a buffer on the stack."""
    buffer = emit.value(memref.AllocaOp.get(INDEX, shape=[len(numbers)]))
    known = [number if isinstance(number, int) else 0 for number in numbers]
    constant = DenseIntOrFPElementsAttr.from_list(VectorType(INDEX, [len(known)]), known)
    emit.insert(vector.StoreOp(emit.value(arith.ConstantOp(constant)), buffer, [emit.index(0)]))
    for position, number in enumerate(numbers):
        if not isinstance(number, int):
            emit.insert(memref.StoreOp.get(number, buffer, [emit.index(position)]))
    return emit.value(memref.CastOp.get(buffer, run_type(INDEX)))


def _all_cells(emit: Emitter, buffer: SSAValue, geometry: Geometry) -> SSAValue:
    """From the lowest cell of a view to its highest."""
    numbers = (*geometry.extents, *geometry.strides)
    known = [number for number in numbers if isinstance(number, int)]
    if len(known) == len(numbers):
        rank = len(geometry.extents)
        reaches = [(extent - 1) * stride for extent, stride in zip(known[:rank], known[rank:])]
        low = total(emit, [geometry.offset, sum(min(reach, 0) for reach in reaches)])
        (start,) = as_values(emit, [low])
        size = emit.index(1 + sum(map(abs, reaches)))
    else:
        first, stop = cell_range(emit, buffer)
        start, size = first.value, (stop - first).value
    type = run_type(element_of(buffer.type))
    return emit.value(memref.ReinterpretCastOp.from_dynamic(buffer, [start], [size], [1], type))


@dataclass(frozen=True)
class BlockContractionsPass(ModulePass):
    """
    Turns each `ad.contract` into a call of routines that pack its factors in blocks for the caches,
    and keep tiles of its sums in the vector `registers`. The routines take sizes and strides at run
    time, so a module has them once. With `threads`, the result is divided between so many.
    """

    name = "ad-block-contractions"

    vector_bits: int = 256
    registers: int = 16
    threads: int = 1

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        library = Library(op)
        for each in nested_ops(op.regions):
            if isinstance(each, ContractOp):
                self._call(each, Site(library, Emitter.before(each)))
                erase(each)

    def _call(self, op: ContractOp, site: Site) -> None:
        emit = site.emit
        geometries = [Geometry.of(emit, buffer) for buffer in op.operands]
        groups = [[_record(geometries, axes) for axes in group] for group in op.groups()]
        element, columns = element_of(op.out.type), _size(groups[Group.COLUMNS])
        tile = Tile.fitting(element, self.vector_bits, self.registers, columns)
        is_divided = _divide(emit, op, groups, tile, self.threads)
        arguments = (
            _stored(emit, describe(groups)),
            *(_all_cells(emit, *pair) for pair in zip(op.operands, geometries)),
            emit.boolean(op.overwrites is not None),
            emit.boolean(_packs_lhs(groups, tile)),
            emit.boolean(_turns_rhs(groups)),
        )
        routine = Multiply(tile, op.step)
        if is_divided:
            worker = site.library.function(routine, [INDEX, *(x.type for x in arguments)], emit)
            emit.insert(ForkOp(self.threads, worker.sym_name.data, arguments))
        else:
            site.call(routine, emit.index(0), *arguments)
