"""Collects the linear maps of a derivative's callees, and builds its own linear map on them."""

from collections import defaultdict
from typing import NamedTuple

from xdsl.ir import Block, SSAValue

from sil_dialect.ops.calls import CallInstruction
from sil_dialect.types.functions import Slot
from silad.passes.sil.differentiation.context.config import MapSignature, Part
from silad.passes.sil.differentiation.context.conventions import (
    linear_map_function_type,
    linear_map_of,
)
from silad.passes.sil.differentiation.linear.linear_maps import LinearMap
from silad.passes.sil.differentiation.linear.linearization import Linearization
from silad.passes.sil.differentiation.linear.steps import Apply
from silad.passes.sil.differentiation.linear.trace import Trace
from silad.passes.sil.editing.builder import SILBuilder


class _RecordedMap(NamedTuple):
    position: int
    """Among the linear maps of its block."""
    layout: MapSignature


class Recording:
    def __init__(self, lin: Linearization, part: Part):
        self._lin = lin
        self._part: Part = part
        self._calls = {call.op: call for call in lin.calls}
        self._maps = defaultdict[Block, list[SSAValue]](list)
        self._recorded: dict[Apply, _RecordedMap] = {}

    def add(self, op: CallInstruction, linear_map: SSAValue, layout: MapSignature) -> None:
        """Notes the linear map that the derivative of an active call gave."""
        call = self._calls[op]
        maps = self._maps[call.block]
        self._recorded[call.step] = _RecordedMap(len(maps), layout)
        maps.append(linear_map)

    def finish(self, name: str) -> None:
        """Makes the linear map, a function of this name, and has the derivative return it."""
        lin, function, types = self._lin, self._lin.function, self._lin.types
        trace = Trace(lin.state, function, self._part, lin.blocks, lin.steps, self._maps)
        closure_type = linear_map_of(types, function.function_type)
        convention = "" if types.is_trivial(trace.captured_type) else "guaranteed"
        captured = Slot(trace.captured_type, convention)
        type = linear_map_function_type(types, closure_type, captured, function)
        if "serialized" in function.flags:
            linkage, flags = "shared", ["serialized", "ossa"]
            if lin.state.exported_only and (self._maps or not trace.is_straight):
                # A client that inlines swiftc's own derivative must not link its record to this.
                flags.insert(1, f'asmname "{name}.silad"')
        else:
            linkage, flags = "private", ["ossa"]
        map_function = lin.state.create(name, type, linkage, flags, function.location)

        context = trace.record()
        b = SILBuilder(lin.exit, types)
        results = b.unpack(lin.exit.operand, len(lin.type.direct_results))
        closure = b.convert(b.closure(map_function, [context]), closure_type)
        lin.exit.operands = [b.pack([*results, closure])]

        layout = lin.config.layout(lin.type, self._part)
        self._replay(LinearMap(map_function, types, self._part, layout, lin.ports), trace)

    def _replay(self, linear: LinearMap, trace: Trace) -> None:
        trace.start_replay(linear)
        for block in trace.following:
            trace.enter(linear, block)
            steps = self._lin.steps.get(block, [])
            if linear.transposed:
                steps = steps[::-1]
            for step, location in steps:
                linear.b.anchor.location = location
                if isinstance(step, Apply):
                    recorded = self._recorded[step]
                    callee = trace.linear_map(linear.b, recorded.position)
                    linear.apply(step, callee, recorded.layout)
                    linear.b.destroy(callee)
                else:
                    linear.run(step)
            trace.leave(linear.b, block)
        linear.finish()
