"""Gives a derivation in reverse mode the checkpoints that are asked for, or refuses."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import IntegerAttr, StringAttr, TensorType, UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import combined, not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.requests import CHECKPOINT, DISPLAY_NAME
from ad_dialect.segments import SEGMENT, AllowSegmentsOp, GaugeOp, Reading
from ad_dialect.tape import FreeTapeOp, ReadOp, ReserveOp, TapeOp, TapeType
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.symbols import Symbols, display_name
from silad.passes.autodiff.checkpoints.obstacles import (
    OF_A_DERIVATIVE,
    Extent,
    has_buffers_or_tapes,
)
from silad.passes.autodiff.checkpoints.outlining import Outlined, outline_loop
from silad.passes.autodiff.checkpoints.segment_calls import SegmentCall
from silad.passes.autodiff.checkpoints.selection import FEW_TRIPS, Loop, Selection
from silad.passes.autodiff.checkpoints.untangling import untangle
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Body, Facts
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.overwrites import Overwrites
from silad.passes.autodiff.rules.scf.checkpoints import split_into_pieces
from silad.passes.autodiff.rules.scf.loop_analysis import LoopBody

_SEGMENT_BYTES = 1 << 20
"""About what a core's own cache holds."""
_MOST_SEGMENT_BYTES = 1 << 40


def _function_of(body: Body) -> func.FuncOp:
    assert isinstance(function := body.region.parent, func.FuncOp)
    return function


def _outermost_loop(op: Operation) -> Operation | None:
    found = None
    while (parent := op.parent_op()) is not None:
        op, found = parent, parent if isinstance(parent, Loop) else found
    return found


def _segment_bytes(facts: Facts) -> int:
    marks = (op.attributes.get(CHECKPOINT) for op in (_function_of(facts.root), *facts.body_of))
    least = min((m.value.data for m in marks if isa(m, IntegerAttr)), default=_SEGMENT_BYTES)
    return min(max(least, 0), _MOST_SEGMENT_BYTES)


def untangle_cycles(activity: Activity) -> bool:
    """Makes loops of the cycles of blocks that are to have checkpoints. Tells if there were any."""
    cycles = Selection(activity).cycles
    for blocks in cycles.values():
        untangle(blocks)
    return bool(cycles)


class Checkpoints:
    """
    If every loop can be run again as it stands, each is split into pieces, which is plain IR.
    Otherwise loops and recursive calls become segments. Both change the derivation's functions.
    """

    def __init__(
        self,
        activity: Activity,
        overwrites: Overwrites,
        symbols: Symbols,
        add_function: Callable[[func.FuncOp], None],
    ):
        self._facts, self._symbols, self._add_function = activity.facts, symbols, add_function
        self._bytes = _segment_bytes(self._facts)
        self._has_buffers = has_buffers_or_tapes(self._facts)
        self._tape = Block(arg_types=[TapeType()]).args[0]
        """Stands for a function's tape until that has one."""
        self._refused: dict[Operation, str] = {}
        """The loops and calls that cannot have checkpoints, each with what to say if it tapes."""
        self._lent: dict[Region, list[int]] = {}
        self.segments: dict[Operation, SegmentCall] = {}
        self.new_calls: set[Operation] = set()
        selection = Selection(activity)
        lin = Linearizer(activity, self._tape, overwrites)
        loops = [loop for loop in selection.loops if self._can_have_checkpoints(loop, selection)]
        pure = [
            loop
            for loop in (*selection.sweeps, *loops)
            if isinstance(loop, scf.ForOp) and LoopBody(loop, lin).can_run_again()
        ]
        if selection.calls or not set(loops) <= set(pure):
            self._make_segments(loops, selection)
        else:
            for loop in reversed(pure):
                split_into_pieces(loop, FEW_TRIPS if selection.is_nested(loop) else 0)

    def _obstacle(self, op: Operation) -> str | None:
        return Extent(op, self._facts).obstacle() if self._has_buffers else None

    def _can_have_checkpoints(self, loop: Loop, selection: Selection) -> bool:
        reason = self._obstacle(loop)
        # A derivative that one iteration takes is part of that iteration.
        if reason is not None and not (reason == OF_A_DERIVATIVE and selection.is_nested(loop)):
            self._refused[loop] = f"this loop: {reason}"
        return reason is None

    def _make_segments(self, loops: Sequence[Loop], selection: Selection) -> None:
        facts = self._facts
        strip = max(1, min(FEW_TRIPS, self._bytes // FEW_TRIPS))
        strips = [strip if selection.is_light(loop) else 1 for loop in loops]
        recursive: list[Operation] = []
        for op in selection.calls:
            if (reason := self._obstacle(op)) is None:
                recursive.append(op)
            else:
                name = display_name(_function_of(facts.calls[op].callee))
                self._refused[op] = f"the recursion of '{name}': {reason}"
        # The ways by which a function recurs: its calls outside loops, and its outermost loops.
        ways = {_outermost_loop(op) or op: facts.body_of[op] for op in recursive}
        counts = Counter(ways.values())
        forks = {op: body for op, body in ways.items() if counts[body] > 1}
        for loop, strip in zip(reversed(loops), reversed(strips)):
            outlined = self._outline(loop, strip)
            if loop in forks:
                forks[outlined.entry_call] = forks[loop]
                recursive.append(outlined.entry_call)
        for op in recursive:
            self._make_segment_if_long(op, forks.get(op))

    def _make_segment_if_long(self, call: Operation, caller: Body | None) -> None:
        """Given a `caller`, all that it has done counts, since a short call may come between."""
        before = Emitter.before(call)
        since = start = before.value(GaugeOp(Reading.WORK, self._tape))
        if caller is not None:
            since = before.at_start(caller.region.block).value(GaugeOp(Reading.WORK, self._tape))
        is_long = before.value(GaugeOp(Reading.LONG_CALL, self._tape, since))
        Emitter.after(call).insert(GaugeOp(Reading.END_OF_CALL, self._tape, start))
        self.segments[call] = SegmentCall(is_long)

    def _outline(self, loop: Loop, strip: int) -> Outlined:
        home = _function_of(self._facts.body_of[loop])
        name = self._symbols.fresh(f"{home.sym_name.data}_loop")
        outlined = outline_loop(loop, name, self._tape, strip)
        function = outlined.function
        function.attributes[DISPLAY_NAME] = StringAttr(display_name(home))
        self._add_function(function)
        # To tape a tensor is to copy it.
        lent = [i for i in outlined.invariants if isinstance(function.args[i].type, TensorType)]
        self._lent[function.body] = lent
        self.segments[outlined.segment] = SegmentCall(None, lent)
        self.new_calls.update((outlined.entry_call, outlined.segment))
        return outlined

    def lent_parameters(self, body: Body) -> Sequence[int]:
        """Those that a function's pullback is given by its caller, and not by the tape."""
        return self._lent.get(body.region, ())

    def attach(self, facts: Facts, linearizers: Mapping[Body, Linearizer]) -> None:
        """For when all functions have been linearized, and have their tapes."""
        if not self.segments:
            return
        counts = False
        for body in facts.bodies.values():
            for op in nested_ops([body.region]):
                if isinstance(op, GaugeOp) and op.tape is self._tape and body in linearizers:
                    op.operands[0] = linearizers[body].shadow_tape
                counts |= isinstance(op, rt.KeepOp | FreeTapeOp)
        for op in self.segments:
            _function_of(facts.calls[op].callee).attributes[SEGMENT] = UnitAttr()
        root = linearizers[facts.root]
        root.after_tape().insert(AllowSegmentsOp(root.shadow_tape, self._bytes, counts))

    def refuse_what_is_taped(self) -> None:
        """For when the derivative is complete. What tapes nothing needs no checkpoint."""
        errors = [
            not_differentiable(op, f"cannot checkpoint {message}")
            for op, message in self._refused.items()
            if op.parent is not None and _tapes(op)
        ]
        if errors:
            raise combined(errors)


def _tapes(outer: Operation) -> bool:
    """Whether an op adds to a tape that it does not make itself."""
    ops = [outer, *nested_ops(outer.regions)]
    own: set[SSAValue] = {op.result for op in ops if isinstance(op, TapeOp)}
    users = (op for op in ops if not isinstance(op, ReadOp | ReserveOp | rt.ShadowOp))
    return any(isinstance(v.type, TapeType) and v not in own for op in users for v in op.operands)
