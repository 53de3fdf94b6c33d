"""Gives a derivation in reverse mode the checkpoints that are asked for, or refuses."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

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
from silad.passes.analysis.nesting import Loop, nested_ops
from silad.passes.analysis.symbols import Symbols, display_name
from silad.passes.autodiff.checkpoints.carried_buffers import keep_first_buffers
from silad.passes.autodiff.checkpoints.linear_recursion import make_loops_of
from silad.passes.autodiff.checkpoints.obstacles import OF_A_DERIVATIVE, obstacles
from silad.passes.autodiff.checkpoints.outlining import outline_loop
from silad.passes.autodiff.checkpoints.saved_buffers import BufferWrites
from silad.passes.autodiff.checkpoints.segment_calls import SegmentCall
from silad.passes.autodiff.checkpoints.selection import FEW_TRIPS, Selection
from silad.passes.autodiff.checkpoints.untangling import untangle
from silad.passes.autodiff.engine.facts import Body, Facts
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.rules.scf.checkpoints import PIECES, run_in_pieces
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


def _can_run_again(loop: Loop, lin: Linearizer) -> bool:
    return isinstance(loop, scf.ForOp) and LoopBody(loop, lin).can_run_again()


def _restate(selection: Selection) -> bool:
    """Turns what else repeats into loops that can be segments. Tells whether there was any."""
    recursions = list(selection.linear_recursions())
    changed = [keep_first_buffers(loop) for loop in selection.loops]
    for blocks in selection.cycles.values():
        untangle(blocks)
    changed += (make_loops_of(call.op, call.caller.region.block) for call in recursions)
    return any(changed) or bool(selection.cycles)


class Checkpoints:
    """
    A loop that can be run again as it stands is split into pieces, which is plain IR. Other loops,
    and recursive calls, become segments.
    """

    writes: BufferWrites
    """Known once they are placed."""

    def __init__(
        self,
        symbols: Symbols,
        add_function: Callable[[func.FuncOp], None],
        overlapping: Collection[SSAValue],
    ):
        """The `overlapping` parameters of the root may be one another."""
        self._symbols, self._add_function, self._overlapping = symbols, add_function, overlapping
        self._bytes = _SEGMENT_BYTES
        self._tape = Block(arg_types=[TapeType()]).args[0]
        """Stands for a function's tape until that has one."""
        self._refused: dict[Operation, str] = {}
        """The loops and calls that cannot have checkpoints, each with what to say if it tapes."""
        self._lent: dict[Region, list[int]] = {}
        self._forks: dict[Operation, Region] = {}
        """The calls and loops by which a function recurs, if it has several, with its body."""
        self.segments: dict[Operation, SegmentCall] = {}
        self.new_calls: set[Operation] = set()

    def place(self, lin: Linearizer, analyse: Callable[[], Linearizer]) -> None:
        """`lin` knows the functions as they are, and `analyse` must follow each change."""
        self._bytes, selection = _segment_bytes(lin.activity.facts), Selection(lin.activity)
        if _restate(selection):
            lin = analyse()
            selection = Selection(lin.activity)
        light = set(filter(selection.is_light, selection.loops))

        def make_segments(loops: Sequence[Loop], calls: Sequence[Operation]) -> Sequence[Loop]:
            """Gives the loops that can be run again instead."""
            nonlocal lin
            reasons = obstacles(loops, lin.activity.facts)
            # Less is known of the memory of a new function, so more loops may have to follow.
            while (leaving := [loop for loop in loops if not _can_run_again(loop, lin)]) or calls:
                for loop in reversed(leaving):
                    loop.attributes.pop(PIECES, None)
                    if loop in reasons:
                        self._refuse(loop, "this loop", reasons[loop], selection)
                    else:
                        self._outline(loop, loop in light, lin.activity.facts)
                for call in calls:
                    self._make_segment_if_long(call, self._forks.get(call))
                loops, calls, lin = [loop for loop in loops if loop not in leaving], [], analyse()
            return loops

        calls = self._recursive_calls(selection, lin.activity.facts)
        if staying := make_segments(selection.loops, calls):
            for loop in reversed(staying):
                assert isinstance(loop, scf.ForOp)
                run_in_pieces(loop, FEW_TRIPS if selection.is_nested(loop) else 0)
            lin = analyse()
            # Less is known of the cells that a piece touches, too.
            counted = (op for op in lin.activity.facts.body_of if isinstance(op, scf.ForOp))
            make_segments([loop for loop in counted if PIECES in loop.attributes], [])
        self.writes = BufferWrites(lin.activity.facts, self._overlapping)

    def _refuse(self, op: Operation, what: str, reason: str, selection: Selection) -> None:
        # A derivative that one iteration takes is part of that iteration.
        if not (reason == OF_A_DERIVATIVE and selection.is_nested(op)):
            self._refused[op] = f"{what}: {reason}"

    def _recursive_calls(self, selection: Selection, facts: Facts) -> list[Operation]:
        reasons = obstacles(selection.calls, facts)
        for op, reason in reasons.items():
            name = display_name(_function_of(facts.calls[op].callee))
            self._refuse(op, f"the recursion of '{name}'", reason, selection)
        calls = [op for op in selection.calls if op not in reasons]
        ways = {_outermost_loop(op) or op: facts.body_of[op].region for op in calls}
        counts = Counter(ways.values())
        self._forks = {op: body for op, body in ways.items() if counts[body] > 1}
        return calls

    def _make_segment_if_long(self, call: Operation, caller: Region | None) -> None:
        """Given a `caller`, all that it has done counts, since a short call may come between."""
        before = Emitter.before(call)
        since = start = before.value(GaugeOp(Reading.WORK, self._tape))
        if caller is not None:
            since = before.at_start(caller.block).value(GaugeOp(Reading.WORK, self._tape))
        is_long = before.value(GaugeOp(Reading.LONG_CALL, self._tape, since))
        Emitter.after(call).insert(GaugeOp(Reading.END_OF_CALL, self._tape, start))
        self.segments[call] = SegmentCall(is_long)

    def _outline(self, loop: Loop, is_light: bool, facts: Facts) -> None:
        home = _function_of(facts.body_of[loop])
        name = self._symbols.fresh(f"{home.sym_name.data}_loop")
        strip = max(1, min(FEW_TRIPS, self._bytes // FEW_TRIPS)) if is_light else 1
        outlined = outline_loop(loop, name, self._tape, strip)
        function = outlined.function
        function.attributes[DISPLAY_NAME] = StringAttr(display_name(home))
        self._add_function(function)
        # To tape a tensor is to copy it.
        lent = [i for i in outlined.invariants if isinstance(function.args[i].type, TensorType)]
        self._lent[function.body] = lent
        self.segments[outlined.segment] = SegmentCall(None, lent)
        self.new_calls.update((outlined.entry_call, outlined.segment))
        if loop in self._forks:
            self._make_segment_if_long(outlined.entry_call, self._forks[loop])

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
