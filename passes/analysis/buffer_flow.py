"""Which values a buffer may become, anywhere in its module, and whether it may be written."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue, Use
from xdsl.traits import IsTerminator

from ad_dialect.traits import (
    Inspects,
    OperandTrait,
    Reads,
    Stores,
    TakesAddress,
    allocates,
    does,
    does_only,
)
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.channels import returns
from silad.passes.analysis.forwarding import receivers
from silad.passes.analysis.module_aliasing import function_called_by
from silad.passes.analysis.reachability import reachable
from silad.passes.analysis.views import is_buffer


class _Edges(defaultdict[SSAValue, list[SSAValue]]):
    def __init__(self) -> None:
        super().__init__(list)

    def connect(self, source: SSAValue, targets: Iterable[SSAValue]) -> None:
        if is_buffer(source):
            self[source] += filter(is_buffer, targets)

    def pair_up(self, sources: Sequence[SSAValue], targets: Sequence[SSAValue]) -> None:
        for source, target in zip(sources, targets):
            self.connect(source, [target])


def _follow(start: Iterable[SSAValue], *edges: _Edges) -> set[SSAValue]:
    def successors(value: SSAValue) -> list[SSAValue]:
        return [target for kind in edges for target in kind.get(value, ())]

    return reachable(start, successors)


def only_passes_on(use: Use) -> bool:
    """Whether an op hands a buffer to another value of the same function, or to its caller."""
    op = use.operation
    if op.has_trait(IsTerminator) or receivers(op, use.index) is not None:
        return True
    return bool(op.regions) and op.dialect_name() in ("affine", "scf")


def _may_come_out_of(op: Operation) -> list[SSAValue]:
    """Where the operands of an op may turn up, if nothing is known of it."""
    if op.next_op is None and not op.successors and (parent := op.parent_op()) is not None:
        op = parent
    blocks = [*op.successors, *(block for region in op.regions for block in region.blocks)]
    return [*op.results, *(argument for block in blocks for argument in block.args)]


class BufferFlow:
    """A buffer that goes into a call comes out of that call alone, and only if it is returned."""

    def __init__(self, module: ModuleOp):
        graph = CallGraph(module)
        self._bodies = {name: op for name, op in graph.functions.items() if not op.is_declaration}
        self._registered = graph.witnesses
        self._within, self._into_callee, self._to_caller = _Edges(), _Edges(), _Edges()
        self.calls: list[tuple[Operation, func.FuncOp]] = []
        """Each call and request, with its function."""
        self.stored: set[SSAValue] = set()
        """The buffers that are put in memory."""
        self.loaded: list[SSAValue] = []
        """The buffers that are taken from memory."""
        for op in module.walk():
            self._add(op)
        while self._pass_through_calls():
            pass

    def _add(self, op: Operation) -> None:
        if callee := self._bodies.get(function_called_by(op) or ""):
            self.calls.append((op, callee))
            self._into_callee.pair_up(op.operands, callee.args)
            for end in returns(callee):
                self._to_caller.pair_up(end.operands, op.results)
        elif not isinstance(op, func.ReturnOp):
            for index, operand in enumerate(op.operands):
                if is_buffer(operand):
                    self._add_use(op, index, operand)

    def _add_use(self, op: Operation, index: int, buffer: SSAValue) -> None:
        if (names := receivers(op, index)) is not None:
            self._within.connect(buffer, names)
        elif does(op, index, Stores):
            self.stored.add(buffer)
        elif not does(op, index, OperandTrait):
            self._within.connect(buffer, _may_come_out_of(op))
        elif does(op, index, Reads) and not allocates(op):
            self.loaded += filter(is_buffer, op.results)

    def _pass_through_calls(self) -> bool:
        """Links the operands of calls to the results that they may be. Tells whether any is new."""
        changed = False
        for call, callee in self.calls:
            if not any(map(is_buffer, call.results)):
                continue
            for operand, parameter in zip(call.operands, callee.args):
                inside = _follow([parameter], self._within)
                for end in returns(callee):
                    for value, result in zip(end.operands, call.results):
                        is_passed = value in inside and is_buffer(value)
                        if is_passed and result not in self._within[operand]:
                            self._within[operand].append(result)
                            changed = True
        return changed

    def within_function(self, buffer: SSAValue) -> set[SSAValue]:
        return _follow([buffer], self._within)

    def with_callees(self, buffer: SSAValue) -> set[SSAValue]:
        return _follow([buffer], self._within, self._into_callee)

    def everywhere(self, buffers: Iterable[SSAValue]) -> set[SSAValue]:
        """In callers too, and whatever is loaded if one of them is stored."""
        outwards = _follow(buffers, self._within, self._to_caller)
        found = _follow(outwards, self._within, self._into_callee)
        if found.isdisjoint(self.stored) or found.issuperset(self.loaded):
            return found
        return self.everywhere((*outwards, *self.loaded))

    def any_is_written(self, buffers: Iterable[SSAValue]) -> bool:
        """What is not known to read counts as a write."""
        return not all(self._only_reads(use) for buffer in buffers for use in buffer.uses)

    def _only_reads(self, use: Use) -> bool:
        op = use.operation
        if isinstance(op, func.CallOp):
            # A registered derivative runs in the function's place, and need not act as its body.
            name = op.callee.string_value()
            return name in self._bodies and name not in self._registered
        return does_only(op, use.index, Reads, Inspects, TakesAddress) or only_passes_on(use)
