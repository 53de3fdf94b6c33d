"""Finds an array that one loop fills, and the loads that see what that loop wrote."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import i64
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from silad.passes.analysis.constants import integer
from silad.passes.analysis.loops import controls, counter
from silad.passes.analysis.memory_areas import is_pointer
from silad.passes.analysis.order import comes_before
from silad.passes.arrays.cells import Index, as_sum, cell_at

COUNTING = (rt.RetainOp, rt.ReleaseOp)
_MOST_OPS_PASSED = 500
"""From an allocation to its last use, in its own block. This keeps the time linear."""


@dataclass(frozen=True)
class Fill:
    """A loop that writes, in each iteration, the element that has its counter as the index."""

    loop: scf.ForOp
    stride: int
    stores: dict[int, rt.StoreOp]
    """By field."""

    @property
    def references(self) -> list[SSAValue]:
        return [store.value for store in self.stores.values() if is_pointer(store.value)]

    def element_of(self, load: rt.LoadOp) -> Index | None:
        """If the load reads a field as this loop writes it."""
        cell = cell_at(load.offset, self.stride)
        if cell is None or (store := self.stores.get(cell.field)) is None:
            return None
        return cell.element if store.value.type == load.result.type else None

    def store_for(self, load: rt.LoadOp) -> rt.StoreOp:
        return self.stores[as_sum(load.offset).constant % self.stride]


@dataclass(frozen=True)
class Read:
    """Loads of one element. The first runs before each of the others."""

    element: Index
    loads: list[rt.LoadOp]

    @property
    def block(self) -> Block:
        assert self.loads[0].parent is not None
        return self.loads[0].parent


@dataclass
class Temporary:
    """What an array holds from its first fill until it dies or is filled again."""

    allocation: rt.AllocOp
    fill: Fill
    reads: list[Read] = field(default_factory=list[Read])
    length: SSAValue | None = None
    is_refilled: bool = False

    @property
    def loads(self) -> list[rt.LoadOp]:
        return [load for read in self.reads for load in read.loads]


def as_fill(loop: Operation, stores: Sequence[rt.StoreOp]) -> Fill | None:
    if type(loop) is not scf.ForOp or integer(loop.step) != 1 or loop.lb.type != i64 or not stores:
        return None
    terms = as_sum(stores[0].offset).terms
    if len(terms) != 1 or (stride := terms[0][1]) <= 0:
        return None
    fields: dict[int, rt.StoreOp] = {}
    for store in stores:
        cell = cell_at(store.offset, stride)
        if cell is None or cell.element != Index.of(counter(loop)):
            return None
        if store.parent is not loop.body.block or cell.field in fields:
            return None
        fields[cell.field] = store
    return Fill(loop, stride, fields)


def _range_of(loop: scf.ForOp) -> list[SSAValue | int]:
    start, stop, step = controls(loop)
    if type(op := stop.owner) is arith.MaxSIOp and integer(op.rhs) == integer(start) == 0:
        stop = op.lhs
    return [value if (n := integer(value)) is None else n for value in (start, stop, step)]


def have_same_range(first: scf.ForOp, second: scf.ForOp) -> bool:
    return first.lb.type == second.lb.type and _range_of(first) == _range_of(second)


def ops_until(start: Operation, users: Iterable[Operation]) -> list[Operation] | None:
    """Those after `start` in its block, up to the last that is or holds one of the users."""
    assert start.parent is not None
    holders = set(map(start.parent.find_ancestor_op_in_block, users))
    found: list[Operation] = []
    op = start.next_op
    while holders:
        if op is None or len(found) > _MOST_OPS_PASSED:
            return None
        found.append(op)
        holders.discard(op)
        op = op.next_op
    return found


def users_by_holder(array: SSAValue, start: Operation) -> list[tuple[Operation, list[Operation]]]:
    """
    The users of an array, but for retains and releases, under the op after `start` that is or holds
    them, in order. Those in other blocks come last, under `start`. Nothing if they are too far.
    """
    assert start.parent is not None
    held: dict[Operation, list[Operation]] = {}
    for use in array.uses:
        if type(user := use.operation) not in COUNTING:
            held.setdefault(start.parent.find_ancestor_op_in_block(user) or start, []).append(user)
    if (ops := ops_until(start, held.keys() - {start})) is None:
        return []
    return [(op, held[op]) for op in (*ops, start) if op in held]


def stores_to(array: SSAValue, users: Iterable[Operation]) -> list[rt.StoreOp]:
    return [op for op in users if type(op) is rt.StoreOp and op.value is not array]


def reads_among(users: Iterable[Operation], fill: Fill) -> list[Read] | None:
    """Unless a load is of something else than a field of the fill."""
    alike: dict[Index, list[rt.LoadOp]] = {}
    for load in users:
        if type(load) is rt.LoadOp:
            if (element := fill.element_of(load)) is None:
                return None
            alike.setdefault(element, []).append(load)
    reads: list[Read] = []
    for element, loads in alike.items():
        groups: list[list[rt.LoadOp]] = []
        for load in loads:
            if earlier := [group for group in groups if comes_before(group[0], load)]:
                earlier[0].append(load)
                continue
            later = [group for group in groups if comes_before(load, group[0])]
            groups = [group for group in groups if group not in later]
            groups.append([load, *(other for group in later for other in group)])
        reads += (Read(element, group) for group in groups)
    return reads


def _fills_again(loop: Operation, users: list[Operation], temporary: Temporary) -> bool:
    """Whether a loop replaces all that the first fill wrote, and reads only what is still there."""
    first, stores = temporary.fill, stores_to(temporary.allocation.result, users)
    second = as_fill(loop, stores)
    if second is None or first.references or not have_same_range(first.loop, second.loop):
        return False
    if second.stride != first.stride or second.stores.keys() != first.stores.keys():
        return False
    if any(second.stores[at].value.type != old.value.type for at, old in first.stores.items()):
        return False
    for user in users:
        if type(user) is rt.LoadOp:
            if first.element_of(user) != Index.of(counter(second.loop)):
                return False
            if comes_before(second.store_for(user), user):
                return False
        elif type(user) is not rt.LengthOp and user not in stores:
            return False
    return True


def as_temporary(allocation: rt.AllocOp) -> Temporary | None:
    """
    The fill need not be shown to cover what is read: it is the first to write, and to read what
    nothing wrote has no meaning.
    """
    array = allocation.result
    holders = users_by_holder(array, allocation)
    length = None
    if holders and type(first := holders[0][0]) is rt.SetLengthOp:
        length, holders = first.length, holders[1:]
    if not holders:
        return None
    (loop, users), *holders = holders
    stores = stores_to(array, users)
    fill = as_fill(loop, stores)
    if fill is None or fill.loop.results or fill.loop.attributes:
        return None
    if bool(fill.references) != (allocation.destructor is not None):
        return None
    # An array of objects grows as it is filled, so that it can be destroyed at any time.
    growing = (rt.SetLengthOp,) if fill.references else ()
    if not all(user in stores or type(user) in growing for user in users):
        return None
    if any(user.parent is not fill.loop.body.block for user in users):
        return None
    temporary = Temporary(allocation, fill, length=length)
    for holder, users in holders:
        if type(holder) is rt.SetLengthOp and temporary.length is None:
            temporary.length = holder.length
            continue
        if not all(type(user) in (rt.LoadOp, rt.LengthOp) for user in users):
            if not _fills_again(holder, users, temporary):
                return None
            temporary.is_refilled = True
        elif holder is allocation or temporary.length is None:
            return None
        if (reads := reads_among(users, fill)) is None:
            return None
        temporary.reads += reads
        if temporary.is_refilled:
            break
    return temporary
