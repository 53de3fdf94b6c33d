"""
A stable sort that makes the comparisons which Swift's makes, in the same order. So the result is
the same also where the elements have no strict order, as with NaN.

It sorts positions, so that no derivative passes through the sorting.
"""

from collections.abc import Callable

from xdsl.dialects import arith, math

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.collections.indexed import Indexed

Order = Callable[[Value, Value], Expr]

_RUN_BITS = 6
"""Runs are lengthened by insertion to a length of this many bits, and then merged."""

_MOST_RUNS = 96
"""The lengths of the runs that wait to be merged grow as Fibonacci's numbers do."""


class _Integers:
    """A scratch array that starts as 0, 1, 2 and so on."""

    def __init__(self, c: Context, count: Expr):
        self.c = c
        self.array = buffers.tabulate(c, c.types.named("Array", c.types.int), count, lambda i: i)

    def __getitem__(self, index: Expr) -> Expr:
        return self.c(buffers.element(self.c, self.array, index).load())

    def __setitem__(self, index: Expr, value: Expr) -> None:
        buffers.element(self.c, self.array, index).assign(value)


class _Sort:
    def __init__(self, c: Context, items: Indexed, precedes: Order):
        self.c, self.items, self.precedes = c, items, precedes
        self.positions, self.spare = _Integers(c, items.count), _Integers(c, items.count)
        self.edges = _Integers(c, items.count.apply(arith.MinSIOp, _MOST_RUNS) + 1)
        """Run `i` lies between edges `i` and `i + 1`."""
        self.runs = c.variable(c.types.int, 0)

    def run(self) -> None:
        c, count = self.c, self.items.count
        length = count.like(64) - count.apply(math.CountLeadingZerosOp)
        shift = (length - _RUN_BITS).apply(arith.MaxSIOp, 0)
        shortest = (count - 1).apply(arith.ShRSIOp, shift) + 1
        with c.loop():
            runs = c(self.runs.load())
            c.leave_unless((start := self.edges[runs]) < count)
            ordered = c(
                c.choose(shift > 0, c.types.int, lambda: self._find_run(start), lambda: start + 1)
            )
            end = (start + shortest).apply(arith.MinSIOp, count).apply(arith.MaxSIOp, ordered)
            self._insert(start, ordered, end)
            self.edges[runs + 1] = end
            self.runs.assign(runs + 1)
            self._merge_runs(is_last=end.eq(count))

    def _is_before(self, position: Expr, other: Expr) -> Expr:
        return self.precedes(self.items.at(position), self.items.at(other))

    def _swap(self, i: Expr, j: Expr) -> None:
        self.positions[i], self.positions[j] = self.positions[j], self.positions[i]

    def _find_run(self, start: Expr) -> Expr:
        """Where the elements stop rising, or strictly falling. Falling ones are reversed."""
        c = self.c
        end, falls = c.variable(c.types.int, start + 1), c.variable(c.types.bool, False)
        for i in c.count(start + 1, self.items.count):
            is_lower = self._is_before(self.positions[i], self.positions[i - 1])
            c.leave_unless(i.eq(start + 1) | is_lower.eq(falls.load().ssa))
            falls.assign(is_lower)
            end.assign(i + 1)
        stop = c(end.load())
        for i in c.count(0, c(falls.load()).select((stop - start) / 2, 0)):
            self._swap(start + i, stop - 1 - i)
        return stop

    def _insert(self, start: Expr, ordered: Expr, end: Expr) -> None:
        c = self.c
        for newest in c.count(ordered, end):
            for step in c.count(0, newest - start):
                i = newest - step
                c.leave_unless(self._is_before(self.positions[i], self.positions[i - 1]))
                self._swap(i, i - 1)

    def _merge_runs(self, is_last: Expr) -> None:
        """Until each run is longer than the next two; after the last run, until one is left."""
        c = self.c
        is_finishing = c.variable(c.types.bool, False)
        with c.loop():
            c.leave_unless((runs := c(self.runs.load())) > 1)
            # The lengths of the last four runs, of which z is the newest.
            edges = [self.edges[(runs - back).apply(arith.MaxSIOp, 0)] for back in range(5)]
            z, y, x, w = (stop - start for stop, start in zip(edges, edges[1:]))
            is_uneven = ((runs > 3) & (w <= x + y)) | ((runs > 2) & (x <= y + z))
            is_settled = c(is_finishing.load()) | ~(is_uneven | (y <= z))
            c.leave_unless(is_last | ~is_settled)
            is_finishing.assign(is_settled)
            middle = (~is_settled & is_uneven & (x < z)).select(runs - 2, runs - 1)
            self._merge(self.edges[middle - 1], self.edges[middle], self.edges[middle + 1])
            self.edges[middle] = self.edges[middle + 1]
            self.edges[runs - 1] = edges[0]
            self.runs.assign(runs - 1)

    def _merge(self, low: Expr, middle: Expr, high: Expr) -> None:
        """From the front if the first run is the shorter, and else from the back."""
        c, spare = self.c, self.spare
        buffers.copy_elements(c, self.positions.array, low, spare.array, low, high - low)
        is_forward = middle - low < high - middle
        direction = is_forward.select(1, low.like(-1))
        left = c.variable(c.types.int, is_forward.select(low, middle - 1))
        right = c.variable(c.types.int, is_forward.select(middle, high - 1))
        for done in c.count(0, high - low):
            i, j = c(left.load()), c(right.load())
            has_left, has_right = (i >= low) & (i < middle), (j >= middle) & (j < high)
            takes_right = c(
                c.choose(
                    has_left & has_right,
                    c.types.bool,
                    lambda i=i, j=j: self._is_before(spare[j], spare[i]).eq(is_forward),
                    lambda has_right=has_right: has_right,
                )
            )
            target = is_forward.select(low + done, high - 1 - done)
            self.positions[target] = spare[takes_right.select(j, i)]
            left.assign(takes_right.select(i, i + direction))
            right.assign(takes_right.select(j + direction, j))


def sorted_view(c: Context, items: Indexed, precedes: Order) -> Indexed:
    sort = _Sort(c, items, precedes)
    sort.run()
    return Indexed(items.count, lambda offset: items.at(sort.positions[offset]))
