"""Residual planning: which primal values a mirror block gets from the tape, and which it redoes."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice

from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.emit import Emitter
from silad.passes.analysis.scopes import defining_block, used_by
from silad.passes.autodiff.engine.interfaces import CHEAP, FREE, TAPED
from silad.passes.autodiff.engine.min_cut import SINK, SOURCE, UNCUTTABLE, Network
from silad.passes.autodiff.engine.transpose import Transposer

_LARGEST_CUT = 1500
"""Past this many candidates, a greedy choice keeps planning linear."""

_MOST_BORROWED = 16
"""How many values of earlier blocks a mirror may redo. Each block could redo all before it."""

_LONGEST_REDO = 12
"""A conditional of fewer ops than this, such as a guarded load, may be run again."""


class Residuals:
    """
    Plans for the primal values that `mirror` uses and for which `is_local` holds. The others, and
    those in `given`, are there at no cost. The caller stores `saved`, then calls `restore`. Where
    local values come from several blocks, `home` is the one that is mirrored.
    """

    def __init__(
        self,
        tr: Transposer,
        mirror: Block,
        is_local: Callable[[SSAValue], bool],
        given: Mapping[SSAValue, SSAValue] = {},
        home: Block | None = None,
    ):
        self._tr = tr
        self._mirror = mirror
        self._is_local = is_local
        self._available = dict(given)
        self._users = [op for op in mirror.walk() if any(map(is_local, op.operands))]
        needed = {v: None for op in self._users for v in op.operands if self._is_missing(v)}
        costs = self._candidates(needed, home)
        plan = self._cut if len(costs) <= _LARGEST_CUT else self._greedy
        self.saved: list[SSAValue] = plan(needed, costs) if needed else []
        self.emit = Emitter(mirror, mirror.first_op)
        """Emits at the start of the mirror."""

    def _is_missing(self, value: SSAValue) -> bool:
        return self._is_local(value) and value not in self._available

    def _inputs(self, value: SSAValue) -> list[SSAValue]:
        assert isinstance(value.owner, Operation)
        return list(filter(self._is_missing, used_by(value.owner)))

    def _cost(self, value: SSAValue) -> int | None:
        """What it costs to compute a value again from its inputs, or `None` if that cannot be."""
        tr, op = self._tr, value.owner
        if not isinstance(op, Operation) or value in tr.must_tape:
            return None
        if op in tr.lin.backward_only:
            return FREE
        if not op.regions:
            return self._own_cost(op)
        return None if tr.rules.of(op).repeats else self._cost_of_conditional(op)

    def _cost_of_conditional(self, op: Operation) -> int | None:
        parts = list(islice(op.walk(), _LONGEST_REDO))
        if len(parts) == _LONGEST_REDO:
            return None
        total = CHEAP
        for part in parts:
            is_terminator = part.next_op is None
            if part is op or is_terminator:
                continue
            if (cost := self._own_cost(part)) is None:
                return None
            total += cost
        return total

    def _own_cost(self, op: Operation) -> int | None:
        tr, rule = self._tr, self._tr.rules.of(op)
        if rule.cost is None or op.regions or not rule.can_repeat(op, tr):
            return None
        # A partial is computed once, whichever sweep does it.
        is_repeated = op in tr.lin.activity.facts.body_of or rule.comes_with_primal
        return rule.cost if is_repeated else min(rule.cost, 1)

    def _candidates(
        self, needed: Iterable[SSAValue], home: Block | None
    ) -> dict[SSAValue, int | None]:
        """The needed values and those that they could be redone from, each with its cost."""
        costs: dict[SSAValue, int | None] = {}
        pending = list(needed)[::-1]
        borrowed = 0
        while pending:
            if (value := pending.pop()) not in costs:
                costs[value] = self._cost(value)
                if home not in (None, defining_block(value)) and not self._must_redo(value):
                    borrowed += 1
                    if borrowed > _MOST_BORROWED:
                        costs[value] = None
                if costs[value] is not None:
                    pending += self._inputs(value)
        return costs

    def _must_redo(self, value: SSAValue) -> bool:
        return value.owner in self._tr.lin.backward_only

    def _taping_cost(self, value: SSAValue) -> int:
        if self._must_redo(value):
            return UNCUTTABLE
        rule = self._tr.rules.value(value.type)
        return TAPED if rule is None else rule.taping_cost(value.type)

    def _cut(
        self, needed: Collection[SSAValue], costs: Mapping[SSAValue, int | None]
    ) -> list[SSAValue]:
        """A value is two nodes. Cutting before them redoes it; cutting between them saves it."""
        network = Network()
        made = {value: network.add_node() for value in costs}
        known = {value: network.add_node() for value in costs}
        for value, cost in costs.items():
            network.connect(SOURCE, made[value], UNCUTTABLE if cost is None else cost)
            network.connect(made[value], known[value], self._taping_cost(value))
            if cost is not None:
                for operand in self._inputs(value):
                    network.connect(known[operand], made[value], UNCUTTABLE)
            if value in needed:
                network.connect(known[value], SINK, UNCUTTABLE)
        backward = network.sink_side()
        return [v for v in costs if made[v] not in backward and known[v] in backward]

    def _greedy(
        self, needed: Collection[SSAValue], costs: Mapping[SSAValue, int | None]
    ) -> list[SSAValue]:
        """Saves each needed value, unless it is cheap to redo from what is there already."""
        saved: dict[SSAValue, None] = {}
        seen: set[SSAValue] = set()
        pending = list(needed)
        while pending:
            if (value := pending.pop()) in seen:
                continue
            seen.add(value)
            cost = costs[value]
            is_cheap = cost is not None and cost <= CHEAP and not self._inputs(value)
            if is_cheap or self._must_redo(value):
                pending += self._inputs(value)
            else:
                saved[value] = None
        return list(saved)

    def redo(self, value: SSAValue) -> SSAValue:
        """A primal value in the mirror, computed again as far as it is not there yet."""
        tr, pending = self._tr, [value]
        while pending:
            if not self._is_missing(pending[-1]):
                pending.pop()
            elif missing := self._inputs(pending[-1]):
                pending += missing
            else:
                op = pending.pop().owner
                assert isinstance(op, Operation)
                known = {v: self._available[v] for v in used_by(op) if v in self._available}
                self.emit.location = op.location
                copy = self.emit.insert(op.clone(known))
                for result, again in zip(op.results, copy.results):
                    self._available.setdefault(result, again)
                for part in op.walk():
                    tr.rules.of(part).note_repeated(part, tr)
                if (follow := tr.lin.backward_only.get(op)) is not None:
                    follow(self.emit, copy)
        return self._available.get(value, value)

    def restore(self, loaded: Iterable[SSAValue]) -> None:
        """Takes the saved values as the mirror has them, and rewrites its uses of primal values."""
        self._available.update(zip(self.saved, loaded, strict=True))
        for op in self._users:
            op.operands = [self.redo(operand) for operand in op.operands]


def redo_backward_only(tr: Transposer, block: Block, mirror: Block) -> None:
    """All that a mirror needs if it is to follow its block directly."""

    def is_local(value: SSAValue) -> bool:
        return value.owner in tr.lin.backward_only and defining_block(value) is block

    Residuals(tr, mirror, is_local).restore([])
