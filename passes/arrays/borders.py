"""
Arrays that are filled in pieces, as a stencil's is: zeros, then the interior, then a border.

Each later piece becomes a loop over all elements, which keeps those that are not its own. The loop
before can be fused into that, and `ad-peel` takes the tests out again.
"""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.constants import integer
from silad.passes.analysis.nesting import holds_loops, nested_ops
from silad.passes.analysis.polynomial import Polynomial, Polynomials
from silad.passes.arrays.cells import cell_at
from silad.passes.arrays.temporaries import Fill, as_fill, stores_to, users_by_holder
from silad.passes.editing import bind, erase, move_body

_WIDEST_BORDER = 3
_MOST_OPS = 100


def _is_small(loop: scf.ForOp) -> bool:
    is_short = len(nested_ops(loop.regions)) <= _MOST_OPS
    return is_short and not holds_loops(loop) and not loop.results and not loop.attributes


class _Pieces:
    def __init__(self, array: SSAValue, whole: Fill):
        self._array, self._whole = array, whole
        (self._first_store,) = whole.stores.values()
        self._polynomials = Polynomials()

    def _is_near_start(self, index: Polynomial) -> bool:
        return index.constant in range(_WIDEST_BORDER + 1)

    def _is_near_end(self, index: Polynomial) -> bool:
        return self._is_near_start(self._polynomials[self._whole.loop.ub] - index)

    def is_covered(self, size: SSAValue) -> bool:
        """Whether the first loop reaches the end of the allocation, and so passes every piece."""
        return (
            self._polynomials[size] == self._polynomials[self._whole.loop.ub] * self._whole.stride
        )

    def is_piece(self, holder: Operation, users: Sequence[Operation]) -> bool:
        stores = stores_to(self._array, users)
        if len(users) != 1 or stores[0].value.type != self._first_store.value.type:
            return False
        cell = cell_at(stores[0].offset, self._whole.stride)
        if cell is None or cell.field not in self._whole.stores:
            return False
        if holder is stores[0]:
            index = Polynomial.lift(cell.element.constant)
            for value, factor in cell.element.terms:
                index += self._polynomials[value] * factor
            return self._is_near_start(index) or self._is_near_end(index)
        piece = as_fill(holder, stores)
        if piece is None or piece.stride != self._whole.stride or not _is_small(piece.loop):
            return False
        start, stop = (self._polynomials[bound] for bound in (piece.loop.lb, piece.loop.ub))
        is_whole = start.constant == 0 and stop == self._polynomials[self._whole.loop.ub]
        return self._is_near_start(start) and self._is_near_end(stop) and not is_whole

    def widen(self, holder: Operation, store: rt.StoreOp) -> None:
        whole, (field,) = self._whole, self._whole.stores
        emit, value = Emitter.before(holder), store.value
        cell = cell_at(store.offset, whole.stride)
        assert cell is not None
        index = cell.element.emit(emit) if holder is store else None

        def write(emit: Emitter, place: SSAValue, _: Sequence[SSAValue]) -> None:
            offset = (emit(place) * whole.stride + field).value

            def new(emit: Emitter) -> list[SSAValue]:
                if isinstance(holder, scf.ForOp):
                    bind(holder.body.block, [place])
                    move_body(holder.body.block, emit)
                return [store.value]

            def old(emit: Emitter) -> list[SSAValue]:
                return [emit.value(rt.LoadOp(self._array, offset, value.type))]

            if index is None:
                is_own = (emit(place) >= holder.operands[0]) & (emit(place) < holder.operands[1])
            else:
                is_own = emit(place).eq(index)
            (element,) = emit.branch(is_own, new, old)
            emit.insert(rt.StoreOp(element, self._array, offset))

        emit.loop(whole.loop.lb, whole.loop.ub, write)
        erase(store)
        if holder is not store:
            erase(holder)


def widen_pieces(allocation: rt.AllocOp) -> bool:
    """Only if they are all that is ever written to the array, and precede all other uses."""
    array = allocation.result
    holders = users_by_holder(array, allocation)
    writers = [(holder, users) for holder, users in holders if stores_to(array, users)]
    if len(writers) < 2 or allocation.destructor is not None:
        return False
    (loop, users), *pieces = writers
    whole = as_fill(loop, stores_to(array, users))
    if whole is None or len(users) != 1 or whole.references or integer(whole.loop.lb) != 0:
        return False
    between = holders[: holders.index(writers[-1])]
    harmless = (rt.StoreOp, rt.LoadOp, rt.LengthOp, rt.SetLengthOp)
    if not all(type(user) in harmless for _, users in between for user in users):
        return False
    parts = _Pieces(array, whole)
    if not _is_small(whole.loop) or not parts.is_covered(allocation.size):
        return False
    if not all(parts.is_piece(*piece) for piece in pieces):
        return False
    for holder, users in pieces:
        parts.widen(holder, stores_to(array, users)[0])
    return True
