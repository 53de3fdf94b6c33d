"""
The trap that stands in for what is not supported.

It has results, so that the walk can go on and find what else is missing, and operands, so that
differentiation can tell whether a derivative would pass through it.
"""

from collections.abc import Callable, Sequence

from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.checks.refusals import Refusal
from silad.lowering.swift_base.model.boundary import holds_floats
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Invalid, Unsupported
from silad.lowering.swift_base.model.values import Template, Value, split


class Attempt:
    """
    Marks where some code begins. If emitting it fails halfway, that half stays, behind the trap.
    """

    __slots__ = ("_adds_tangents", "_block", "_depth", "_last", "_lineage", "_location", "b")

    def __init__(self, b: ValueBuilder):
        self.b = b
        self._block, self._last, self._location = b.block, b.block.last_op, b.location
        self._depth, self._adds_tangents = len(b.inlined), b.adds_tangents
        self._lineage = b.program.lineage

    def give_up(
        self,
        error: Unsupported,
        inputs: Sequence[Value] = (),
        outputs: Sequence[Type] = (),
        is_consequence: bool = False,
    ) -> list[Value]:
        """Emits the trap, and gives a value that nothing is known about for each output."""
        b, message = self.b, str(error)
        b.location, b.adds_tangents = self._location, self._adds_tangents
        b.program.lineage = self._lineage
        del b.inlined[self._depth :]
        operands: list[SSAValue] = []
        for value in inputs:
            if _has_numbers(value.type):
                Template.of(value, operands)
        varying = [bool(operands) and _has_numbers(type) for type in outputs]
        numeric = [type for type, varies in zip(outputs, varying) if varies]
        plain = [type for type, varies in zip(outputs, varying) if not varies]

        following = self._last.next_op if self._last else self._block.first_op
        trap = rt.UnsupportedOp(message, (), [x for type in plain for x in type.core_types])
        Emitter(self._block, following, b.location).insert(trap)
        b.program.refusals.append(Refusal(trap, is_consequence, bool(numeric)))
        constants = iter(split(trap.results, plain))
        if not numeric:
            return list(constants)
        link = rt.UnsupportedOp(message, operands, [x for t in numeric for x in t.core_types])
        numbers = iter(split(b.insert(link).results, numeric))
        return [next(numbers if varies else constants) for varies in varying]


def _has_numbers(type: Type) -> bool:
    try:
        return holds_floats(type)
    except Unsupported:
        return True


def emit_or_trap(call: Call, body: Callable[[Call], None]) -> None:
    """Emits a callee, or the trap that stands in for it."""
    attempt = Attempt(call.b)
    try:
        body(call)
    except Invalid:
        raise
    except Unsupported as error:
        places = [a.item for a in call.arguments if isinstance(a.item, Place)]
        inputs = [argument.value for argument in call.arguments]
        result, *updated = attempt.give_up(error, inputs, [call.result, *(p.type for p in places)])
        for place, value in zip(places, updated):
            place.store(value)
        call.finish(result.atoms)
