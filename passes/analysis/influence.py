"""
What each value of a function may be made from: through calls, objects, text and files.

The derivative engine's classes of memory would not do. Every string passes through the same few
helpers, so a line of a log and a line of data fall into one class. Here each call is followed
apart, and a reference leads only to the objects that can reach it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType, i8
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.cfg import Branches, forwarded
from ad_dialect.tangents import StopGradientOp
from ad_dialect.tape import TapeType
from silad.passes.analysis.channels import channels, yielded
from silad.passes.analysis.constants import integer
from silad.passes.analysis.copy_on_write import IN_PLACE
from silad.passes.analysis.effect_flags import HOLDING, WRITES, class_flags
from silad.passes.analysis.reachability import breadth_first

_MOST_CALLS_APART = 5000
"""Further calls of a function share one run, since a tree of calls may grow exponentially."""

_BOOKKEEPING = (rt.RetainOp, rt.ReleaseOp, rt.IsUniqueOp, rt.KeepOp, rt.PrintOp, *HOLDING)
_STEPS = (arith.CmpfOp, arith.CmpiOp, arith.FPToSIOp, arith.FPToUIOp, StopGradientOp, rt.SizeOp)
"""Their operands decide the result, but no derivative is owed to them."""

OUTSIDE = "outside"
"""One object stands for all that the caller can reach."""


@dataclass(eq=False)
class Run:
    """A function's body, as one chain of calls reaches it."""

    region: Region
    call: At | None
    is_shared: bool = False
    """Whether other calls lead here too."""
    callers: list[At] = field(default_factory=list["At"])

    def chain(self) -> Iterator[Run]:
        run = self
        while run.call is not None:
            yield run
            run = run.call.run
        yield run


class At(NamedTuple):
    """A value, an op that is done, or a block that is entered."""

    run: Run
    item: SSAValue | Operation | Block


class Cells(NamedTuple):
    """Some of an object. `None` is a type or an offset that is not known."""

    type: Hashable = None
    offset: int | None = None

    def written(self) -> list[Hashable]:
        """The names under which a write is left. It shares one with each read that it may meet."""
        return [self, (self.type, "anywhere"), "anything"]

    def read(self) -> list[Hashable]:
        if self.type is None:
            return ["anything"]
        if self.offset is None:
            return [(self.type, "anywhere"), Cells()]
        return [self, Cells(self.type), Cells()]


def _is_reference(value: SSAValue) -> bool:
    return isinstance(value.type, rt.RefType | TapeType | MemRefType | UnrankedMemRefType)


_Edges = defaultdict[Hashable, dict[Hashable, None]]


class Influence:
    """A graph in which data *move*, or only *steer*: as a condition, an index or a count does."""

    def __init__(self, root: Region, body_of: Callable[[func.CallOp], Region | None]):
        self._body_of = body_of
        self._moves: _Edges = defaultdict(dict)
        self._steers: _Edges = defaultdict(dict)
        self._accesses: defaultdict[Hashable, list[tuple[At, Cells, bool]]] = defaultdict(list)
        self._arrivals: list[tuple[Hashable, Hashable]] = []
        self._branches: dict[Region, Branches] = {}
        self._last_run: dict[Region, Run] = {}
        self.objects: _Edges = defaultdict(dict)
        """Those that a reference may be. Each is the op that made it, a global, or `OUTSIDE`."""
        self.ops: list[tuple[Run, Operation]] = []
        self.root = Run(root, None)
        self._runs = [self.root]
        self.inputs = [(OUTSIDE, Cells()), *(At(self.root, x) for x in root.blocks[0].args)]
        """The nodes for all that the function is given."""
        for parameter in filter(_is_reference, root.blocks[0].args):
            self._arrivals.append((At(self.root, parameter), OUTSIDE))
        self._arrivals.append(((OUTSIDE, Cells()), OUTSIDE))
        self._move((OUTSIDE, Cells()), (OUTSIDE, "anything"))
        returned: list[tuple[Run, Operation]] = []
        for run in self._runs:
            for op in run.region.walk():
                self.ops.append((run, op))
                if isinstance(op, func.ReturnOp):
                    returned.append((run, op))
                else:
                    self._describe(run, op)
        for run, op in returned:
            for call in run.callers:
                assert isinstance(call.item, Operation)
                self._pass(run, op, op.operands, [At(call.run, x) for x in call.item.results])
        self._find_objects()

    def _move(self, source: Hashable, target: Hashable) -> None:
        if target not in self._moves[source]:
            self._moves[source][target] = None
            self._arrivals += ((target, object) for object in self.objects.get(source, ()))

    def _steer(self, run: Run, sources: Iterable[SSAValue | Block | None], target: At) -> None:
        for source in sources:
            if source is not None:
                self._steers[At(run, source)][target] = None

    def _pass(
        self, run: Run, op: Operation, values: Iterable[SSAValue], targets: Iterable[At]
    ) -> None:
        for value, target in zip(values, targets):
            self._move(At(run, value), target)
            self._steer(run, [op.parent], target)

    def _read(self, reference: SSAValue, cells: Cells, reader: At) -> None:
        self._accesses[At(reader.run, reference)].append((reader, cells, False))
        self._steer(reader.run, [reference], reader)

    def _write(self, writer: At, reference: SSAValue, cells: Cells) -> None:
        op = writer.item
        assert isinstance(op, Operation)
        self._accesses[At(writer.run, reference)].append((writer, cells, True))
        self._steer(writer.run, [*op.operands, op.parent], writer)

    def _describe(self, run: Run, op: Operation) -> None:
        at = At(run, op)
        for region in op.regions:
            for block in region.blocks:
                self._steer(run, [op.parent], At(run, block))
        match op:
            case _ if isinstance(op, _BOOKKEEPING) or IN_PLACE in op.attributes:
                pass
            case _ if isinstance(op, (*_STEPS, rt.SameOp)):
                self._steer(run, op.operands, At(run, op.results[0]))
            case arith.SelectOp():
                self._steer(run, [op.cond], At(run, op.result))
                self._move(At(run, op.lhs), At(run, op.result))
                self._move(At(run, op.rhs), At(run, op.result))
            case rt.AllocOp() | rt.StringOp() | rt.GlobalOp():
                object = op.key if isinstance(op, rt.GlobalOp) else at
                self._arrivals.append((At(run, op.result), object))
                self._steer(run, op.operands, At(run, op.result))
            case rt.NullOp():
                pass
            case rt.LoadOp():
                self._read(op.object, Cells(op.result.type, integer(op.offset)), At(run, op.result))
                self._steer(run, [op.offset], At(run, op.result))
            case rt.StoreOp():
                self._move(At(run, op.value), at)
                self._write(at, op.object, Cells(op.value.type, integer(op.offset)))
            case rt.LengthOp():
                self._read(op.object, Cells("length"), At(run, op.result))
            case rt.SetLengthOp():
                self._write(at, op.object, Cells("length"))
            case rt.CopyOp():
                self._read(op.source, Cells(op.element), at)
                self._write(at, op.target, Cells(op.element))
            case rt.FormatOp() | rt.FormatAsOp() | rt.ParseOp() | rt.SystemOp():
                self._on_text(run, op)
            case func.CallOp() if (body := self._body_of(op)) is not None:
                self._call(run, op, body)
            case _ if op.successors:
                for values, block in zip(forwarded(op), op.successors):
                    targets = [At(run, argument) for argument in block.args]
                    self._pass(run, op, values, targets)
                    if len(op.successors) > 1:
                        for target in (at, *targets):
                            self._steer(run, op.operands[:1], target)
            case _ if channels(op):
                self._structured(run, op)
            case _:
                self._anything(run, op)

    def _on_text(self, run: Run, op: Operation) -> None:
        at = At(run, op)
        for operand in op.operands:
            if _is_reference(operand):
                self._read(operand, Cells(i8), at)
            elif isinstance(op, rt.SystemOp):
                self._steer(run, [operand], at)
            else:
                self._move(At(run, operand), at)
        self._steer(run, [op.parent], at)
        if isinstance(op, rt.SystemOp) and op.service.data is rt.Service.WRITE:
            return  # Whether a write fails is taken not to depend on what is written.
        is_on_path = isinstance(op, rt.SystemOp) and rt.ref in op.operand_types
        for result in op.results:
            if _is_reference(result):
                self._arrivals.append((At(run, result), at))
                self._write(at, result, Cells(i8))
            if _is_reference(result) or is_on_path:
                self._steers[at][At(run, result)] = None
            else:
                self._move(at, At(run, result))

    def _call(self, run: Run, op: func.CallOp, body: Region) -> None:
        callee = next((outer for outer in run.chain() if outer.region is body), None)
        if callee is None and len(self._runs) > _MOST_CALLS_APART:
            callee = self._last_run.get(body)
        if callee is None:
            callee = self._last_run[body] = Run(body, At(run, op))
            self._runs.append(callee)
        else:
            callee.is_shared = True
        callee.callers.append(At(run, op))
        self._pass(run, op, op.operands, [At(callee, x) for x in body.blocks[0].args])
        for block in body.blocks:
            self._steer(run, [op.parent], At(callee, block))

    def _structured(self, run: Run, op: Operation) -> None:
        deciding = op.operands[:3] if isinstance(op, scf.ForOp) else op.operands
        if isinstance(op, scf.WhileOp):
            deciding = yielded(op.before_region.block)[:1]
        for block in (block for region in op.regions for block in region.blocks):
            for item in (block, *block.args):
                self._steer(run, deciding, At(run, item))
        for channel in channels(op):
            for position, (_, outputs) in enumerate(channel.columns()):
                for source, start in channel.sources:
                    passed = [source.operands[start + position]] * len(outputs)
                    self._pass(run, source, passed, [At(run, x) for x in outputs])

    def _anything(self, run: Run, op: Operation) -> None:
        """Every input may reach every output, and the memory that the op can write."""
        at, blocks = At(run, op), [block for region in op.regions for block in region.blocks]
        ends = (block.last_op.operands for block in blocks if block.last_op is not None)
        outputs = [*op.results, *(argument for block in blocks for argument in block.args)]
        if not outputs and op.next_op is None:
            return
        for block in blocks:
            self._steers[at][At(run, block)] = None
        may_write = class_flags(type(op)) & WRITES and not isinstance(op, rt.UnsupportedOp)
        for value in (*op.operands, *(value for end in ends for value in end)):
            self._move(At(run, value), at)
            if _is_reference(value):
                self._read(value, Cells(), at)
                if may_write and not isinstance(op, rt.CheckOp):
                    self._write(at, value, Cells())
        for value in outputs:
            self._move(at, At(run, value))
            if _is_reference(value):
                is_global = op.name == "memref.get_global"
                self._arrivals.append((At(run, value), OUTSIDE if is_global else at))
                self._write(at, value, Cells())

    def _find_objects(self) -> None:
        while self._arrivals:
            node, object = self._arrivals.pop()
            is_number = (
                isinstance(node, At)
                and isinstance(node.item, SSAValue)
                and not _is_reference(node.item)
            )
            if is_number or object in self.objects[node]:
                continue
            self.objects[node][object] = None
            self._arrivals += ((target, object) for target in self._moves.get(node, ()))
            for user, cells, writes in self._accesses.get(node, ()):
                for name in cells.written() if writes else cells.read():
                    self._move(*((user, (object, name)) if writes else ((object, name), user)))

    def connect(self, source: At, target: At) -> None:
        """Data, but no references, move by a way that the ops do not show."""
        self._moves[source][target] = None

    def contents(self, objects: Iterable[Hashable]) -> list[Hashable]:
        """The nodes for all that these objects hold, and that those which they lead to do."""
        held = breadth_first(objects, lambda object: self.objects.get((object, "anything"), ()))
        return [(object, "anything") for object in held]

    def made_from(self, sources: Iterable[Hashable]) -> list[Hashable]:
        """Where the data of these nodes may move, the nearest first."""
        return breadth_first(sources, lambda node: self._moves.get(node, ()))

    def decided_by(self, sources: Iterable[Hashable]) -> list[Hashable]:
        """All that may be different if these nodes are."""

        def following(node: Hashable) -> Sequence[Hashable]:
            found = [*self._moves.get(node, ()), *self._steers.get(node, ())]
            if isinstance(node, At) and isinstance(op := node.item, Operation) and op.successors:
                region = op.parent_region()
                assert op.parent is not None
                assert region is not None
                if region not in self._branches:
                    self._branches[region] = Branches(region)
                found += (At(node.run, b) for b in self._branches[region].decided_by(op.parent))
            return found

        return breadth_first(sources, following)
