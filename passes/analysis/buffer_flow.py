"""Which values a buffer may become, anywhere in its module, and whether it may be written."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue, Use
from xdsl.traits import IsTerminator

from ad_dialect.requests import PullbackOp, RequestOp, WitnessOp
from silad.passes.analysis.channels import channels, forwarded, terminator
from silad.passes.analysis.reachability import reachable
from silad.passes.analysis.views import VIEWS, is_buffer

# By name, so that no dialect is loaded for the sake of these tables.
_LOADS = ("affine.load", "memref.load")
_STORES = ("affine.store", "memref.store")
_READERS = frozenset(
    (
        *_LOADS,
        "affine.vector_load",
        "bufferization.clone",
        "bufferization.to_tensor",
        "memref.dim",
        "memref.extract_aligned_pointer_as_index",
        "memref.rank",
        "vector.load",
        "vector.maskedload",
        "vector.transfer_read",
    )
)


class _Edges(defaultdict[SSAValue, list[SSAValue]]):
    def __init__(self) -> None:
        super().__init__(list)

    def connect(self, sources: Iterable[SSAValue], targets: Sequence[SSAValue]) -> None:
        for source in filter(is_buffer, sources):
            self[source] += filter(is_buffer, targets)

    def pair_up(self, sources: Sequence[SSAValue], targets: Sequence[SSAValue]) -> None:
        for source, target in zip(sources, targets):
            self.connect([source], [target])


def _follow(start: Iterable[SSAValue], *edges: _Edges) -> set[SSAValue]:
    return reachable(start, lambda value: (new for e in edges for new in e.get(value, ())))


def _returns(function: func.FuncOp) -> list[Operation]:
    return [end for end in map(terminator, function.body.blocks) if isinstance(end, func.ReturnOp)]


def only_passes_on(use: Use) -> bool:
    """Whether an op hands a buffer to another value of the same function, or to its caller."""
    op = use.operation
    if type(op) in VIEWS or isinstance(op, arith.SelectOp) or op.has_trait(IsTerminator):
        return True
    return bool(op.regions) and op.dialect_name() in ("affine", "scf")


class BufferFlow:
    """A buffer that goes into a call comes out of that call alone, and only if it is returned."""

    def __init__(self, module: ModuleOp):
        functions = (op for op in module.ops if isinstance(op, func.FuncOp))
        self._bodies = {op.sym_name.data: op for op in functions if not op.is_declaration}
        self._registered = {op.function_name for op in module.ops if isinstance(op, WitnessOp)}
        self._within, self._into_callee, self._to_caller = _Edges(), _Edges(), _Edges()
        self.calls: list[tuple[Operation, func.FuncOp]] = []
        """Each call and request, with its function."""
        self.stored: set[SSAValue] = set()
        self.loaded: list[SSAValue] = []
        for op in module.walk():
            self._add(op)
        while self._pass_through_calls():
            pass

    def _add(self, op: Operation) -> None:
        within = self._within
        if type(op) in VIEWS or isinstance(op, arith.SelectOp):
            within.connect(op.operands, op.results)
        elif op.name in _LOADS:
            self.loaded += filter(is_buffer, op.results)
        elif op.name in _STORES:
            self.stored.update(filter(is_buffer, op.operands[:1]))
        elif callee := self._callee(op):
            self.calls.append((op, callee))
            self._into_callee.pair_up(op.operands, callee.args)
            for end in _returns(callee):
                self._to_caller.pair_up(end.operands, op.results)
        elif op.successors:
            for block, values in zip(op.successors, forwarded(op)):
                within.pair_up(values, block.args)
        elif found := channels(op):
            for sources, targets in (column for channel in found for column in channel.columns()):
                within.connect(sources, targets)
        elif op.regions and op.results:
            blocks = [block for region in op.regions for block in region.blocks]
            yielded = (value for block in blocks for value in terminator(block).operands)
            arguments = (argument for block in blocks for argument in block.args)
            within.connect((*op.operands, *yielded), (*op.results, *arguments))

    def _callee(self, op: Operation) -> func.FuncOp | None:
        if isinstance(op, RequestOp) and not isinstance(op, PullbackOp):
            return self._bodies.get(op.function_name)
        return self._bodies.get(op.callee.string_value()) if isinstance(op, func.CallOp) else None

    def _pass_through_calls(self) -> bool:
        """Links the operands of calls to the results that they may be. Tells whether any is new."""
        changed = False
        for call, callee in self.calls:
            if not any(map(is_buffer, call.results)):
                continue
            for operand, parameter in zip(call.operands, callee.args):
                inside = _follow([parameter], self._within)
                for end in _returns(callee):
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
        if op.dialect_name() == "linalg":
            return use.index < len(getattr(op, "inputs", ()))
        if isinstance(op, func.CallOp):
            # A registered derivative runs in the function's place, and need not act as its body.
            name = op.callee.string_value()
            return name in self._bodies and name not in self._registered
        is_copied = op.name == "memref.copy" and use.index == 0
        return is_copied or op.name in _READERS or only_passes_on(use)
