"""One derivation: working copies of all that a request reaches, and their activity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect.diagnostics import combined, not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.members import MERGED
from ad_dialect.requests import CHECKPOINT, DISPLAY_NAME, OPAQUE
from ad_dialect.segments import SEGMENT
from ad_dialect.tape import TapeOp
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.symbols import Symbols, display_name
from silad.passes.autodiff.derive.calls import Calls
from silad.passes.autodiff.derive.normalize import working_copy
from silad.passes.autodiff.derive.punning import Punning
from silad.passes.autodiff.derive.round_trips import refuse_round_trips
from silad.passes.autodiff.derive.scratch_buffers import sink_scratch_buffers
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Body, Everything, Facts, MemoryClass, Node
from silad.passes.autodiff.engine.fresh_objects import find_fresh_objects
from silad.passes.autodiff.engine.interfaces import Rules
from silad.passes.autodiff.engine.linearity import require_linear
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.overwrites import Overwrites
from silad.passes.autodiff.engine.repetition import find_repetition
from silad.passes.autodiff.rules.buffers import clear_buffer, with_gaps
from silad.passes.autodiff.rules.memref import GetGlobal
from silad.passes.autodiff.strategy.isolate_extrema import isolate_extrema
from silad.passes.editing import emit_call


@dataclass(frozen=True)
class Configuration:
    function: str
    wrt: tuple[int, ...]
    of: tuple[int, ...]
    distinct: bool = False
    """No argument overlaps another, or anything that the function finds in a global."""
    linear: bool = False


class _ShadowGlobals(GetGlobal):
    """Each derivation has shadows of its own, so that nested ones stay apart."""

    def __init__(self, symbols: Symbols):
        self._symbols = symbols
        self.direction = 0
        self.made: dict[tuple[str, int], memref.GlobalOp] = {}

    def linearize(self, op: memref.GetGlobalOp, lin: Linearizer) -> None:
        key = op.name_.string_value(), self.direction
        if key not in self.made:
            name = StringAttr(self._symbols.fresh(f"{key[0]}_shadow"))
            self.made[key] = memref.GlobalOp.get(name, op.memref.type, UnitAttr())
            self._symbols.generated.append(self.made[key])
        shadow = memref.GetGlobalOp(self.made[key].sym_name.data, op.memref.type)
        lin.set_tangent(op.memref, lin.primal.value(shadow))

    def clear(self, emit: Emitter) -> None:
        for shadow in self.made.values():
            clear_buffer(emit, emit.value(memref.GetGlobalOp(shadow.sym_name.data, shadow.type)))


def _forwarder(function: func.FuncOp) -> func.FuncOp:
    """A function that only calls this one, so that the rule for calls decides about it."""
    type = function.function_type
    emit = Emitter(Block(arg_types=type.inputs.data), None, function.location)
    emit.insert(func.ReturnOp(*emit_call(emit, function, emit.block.args)))
    forwarder = func.FuncOp(function.sym_name.data, type, Region(emit.block))
    forwarder.location = function.location
    return forwarder


def check_indices(
    function: func.FuncOp, wrt: Sequence[int], of: Sequence[int], rules: Rules, user: Operation
) -> None:
    type, name = function.function_type, display_name(function)
    for what, indices, types in (
        ("parameter", wrt, type.inputs.data),
        ("result", of, type.outputs.data),
    ):
        for index in indices:
            if index >= len(types):
                raise not_differentiable(user, f"'{name}' has no {what} {index}")
            if not rules.is_differentiable(types[index]):
                reason = f"{what} {index} of '{name}' is {types[index]}, which has no derivative"
                raise not_differentiable(user, reason)


class Derivation:
    def __init__(
        self, symbols: Symbols, configuration: Configuration, request: Operation, reverse: bool
    ):
        self.symbols, self.configuration, self.request = symbols, configuration, request
        self._reverse = reverse
        self.original = symbols.function(configuration.function, request)
        self.calls = Calls(symbols, self._copy, "forward" if reverse else "jvp")
        self.calls.is_transposing = configuration.linear
        self.globals = _ShadowGlobals(symbols)
        self.rules = Rules({func.CallOp: self.calls, memref.GetGlobalOp: self.globals})
        check_indices(self.original, configuration.wrt, configuration.of, self.rules, request)
        body_is_hidden = (
            self.original.is_declaration
            or OPAQUE in self.original.attributes
            or configuration.function in symbols.witnesses
        )
        self.root = self._copy(_forwarder(self.original) if body_is_hidden else self.original)
        self.parameters = tuple(self.root.body.block.args)
        self.activity = self._analyse()
        while self.calls.choose_witnesses(self.activity):
            self.activity = self._analyse()
        if self._punning.rule_out(self.activity):
            self.activity = self._analyse()
        self.facts = self.activity.facts
        refuse_round_trips(self.activity, symbols, request)
        if configuration.linear:
            name = f"'{display_name(self.original)}'"
            require_linear(self.activity, configuration.wrt, configuration.of, name)

    def _copy(self, function: func.FuncOp) -> func.FuncOp:
        copy = working_copy(function, self.rules)
        if self._reverse:
            sink_scratch_buffers(copy)
        isolate_extrema(copy)
        return copy

    def _analyse(self) -> Activity:
        facts, chosen = Facts(self.rules, self.root.body), self.configuration
        varied = [self.parameters[index] for index in chosen.wrt]
        (returned,) = facts.root.returns
        for value in filter(facts.is_reference, (*self.parameters, *returned)):
            memory = facts.memory(value)
            memory.is_external = True
            memory.travels = True
        if not chosen.distinct:
            self._merge_outside_objects(facts, varied)
        self._punning = Punning(facts)
        outputs: list[Node] = [
            Everything(returned[i]) if facts.is_reference(returned[i]) else facts.root.results[i]
            for i in chosen.of
        ]
        # The caller sees these shadows, so they must exist and be kept up to date.
        visible = [
            value
            for value in (*varied, *(returned[index] for index in chosen.of))
            if self.rules.has_companion(value.type)
        ]
        inputs = [*map(Everything, varied), *visible]
        return Activity(facts, inputs, [*outputs, *visible], self.calls.calls_to_derive(facts))

    def overwrites(self, one_shot: bool) -> Overwrites:
        buffers = [p for p in self.parameters if self.rules.has_companion(p.type)]
        overlapping = () if self.configuration.distinct else buffers
        return Overwrites(
            self.facts,
            one_shot=one_shot,
            overlapping=overlapping,
            fresh=find_fresh_objects(self.facts),
            repetition=find_repetition(self.activity),
        )

    def place_checkpoints(self, one_shot: bool) -> None:
        """If any are asked for, this changes the working copies, and so all facts."""
        if not any(CHECKPOINT in op.attributes for op in (self.root, *self.facts.body_of)):
            return
        from silad.passes.autodiff.checkpoints.plan import Checkpoints

        def known() -> Linearizer:
            return Linearizer(self.activity, TapeOp().result, self.overwrites(one_shot))

        def analyse() -> Linearizer:
            self.activity = self._analyse()
            self.facts = self.activity.facts
            self.__dict__.pop("_changed", None)
            return known()

        # Others must be apart from whatever is written.
        chosen = self.configuration
        overlapping = [] if chosen.distinct else [self.parameters[index] for index in chosen.wrt]
        self.calls.checkpoints = Checkpoints(self.symbols, self.calls.add_function, overlapping)
        self.calls.checkpoints.place(known(), analyse)

    def _merge_outside_objects(self, facts: Facts, varied: Sequence[SSAValue]) -> None:
        """Objects from outside may be, or lead to, one another. Chosen ones are unshared."""
        outside = [
            value
            for value in (*self.parameters, *facts.named.values())
            if value not in varied
            and facts.is_reference(value)
            and not self.rules.has_companion(value.type)
        ]
        for value in outside:
            facts.same(outside[0], value)
            facts.holds(value, value)
        # So may what a tape from outside has recorded, and the shadows that it keeps.
        others = (x for x in self.parameters if x not in varied and facts.is_reference(x))
        held = [memory for x in (*outside, *others) for memory in facts.memory(x).reachable()]
        objects = [memory for memory in held if not memory.has_companion]
        for memory in objects:
            objects[0].merge(memory)

    @cached_property
    def _changed(self) -> set[MemoryClass]:
        accesses = (*self.facts.written, *self.facts.freed)
        return {memory for access in accesses for memory in self.facts.memories(access.reference)}

    def writes(self, reference: SSAValue) -> bool:
        return self.facts.memory(reference) in self._changed

    @cached_property
    def reinterprets(self) -> bool:
        """Whether it may reach the gaps of a strided argument, so that its copies need them too."""
        return any(isinstance(op, memref.ReinterpretCastOp) for op in self.facts.body_of)

    def new_shadow(self, reference: SSAValue, emit: Emitter, tape: SSAValue | None) -> SSAValue:
        rule = self.rules.reference(reference.type)
        assert rule is not None
        shadow = rule.new_shadow(reference, emit, tape)
        if isinstance(shadow.owner, memref.ReinterpretCastOp) and self.reinterprets:
            clear_buffer(emit, with_gaps(emit, shadow))
        return shadow

    def give_shadows(self, lin: Linearizer, emit: Emitter) -> list[SSAValue]:
        """Zeroed shadows for the root's active memory that the request gives none for."""
        made: list[SSAValue] = []
        for parameter in self.parameters:
            if self.activity.has_companion(parameter) and parameter not in lin.shadows:
                made.append(self.new_shadow(parameter, emit, lin.tape))
                lin.set_tangent(parameter, made[-1])
        return made

    def raise_errors(self, linearizers: dict[Body, list[Linearizer]]) -> None:
        """Those of the first direction. Their consequences are reported only if there are none."""
        first = {body: directions[0] for body, directions in linearizers.items()}
        found = [(error, body) for body, lin in first.items() for error in lin.errors]
        if not found:
            found = [(error, body) for body, lin in first.items() for error in lin.consequences]
        if found:
            raise combined([self.calls.with_callers(e, body, self.request) for e, body in found])

    def publish(self, body: Body, name: str, block: Block | None = None) -> func.FuncOp:
        """Queues a function for the module, made of this block or of the finished body."""
        copy = body.region.parent
        assert isinstance(copy, func.FuncOp)
        is_segment = block is None and SEGMENT in copy.attributes
        if block is None:
            block = body.region.detach_block(0)
        type = block.arg_types, terminator(block).operand_types
        published = func.FuncOp(name, type, Region(block), "private")
        published.location = copy.location
        published.attributes[DISPLAY_NAME] = StringAttr(display_name(copy))
        if MERGED in copy.attributes:
            published.attributes[MERGED] = copy.attributes[MERGED]
        if self.facts.has_inner_derivative and "no_inline" in copy.attributes:
            published.attributes["no_inline"] = UnitAttr()  # As `rt.drop_shadow` asks.
        if is_segment:
            published.attributes.update({SEGMENT: UnitAttr(), "no_inline": UnitAttr()})
        self.symbols.generated.append(published)
        return published
