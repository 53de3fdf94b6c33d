"""The loops and functions of a derivative, each with what one iteration or call of it keeps."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region, SSAValue

from ad_dialect.cfg import components, is_cycle
from ad_dialect.segments import OpenSegmentOp
from silad.driver.compiled import ENTRY
from silad.driver.kept_memory import Kept, kept_by
from silad.driver.source_lines import Line, line_of
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.loops import trip_count
from silad.passes.analysis.reachability import reachable
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.analysis.symbols import display_name


@dataclass(eq=False)
class Scope:
    line: Line
    function: str | None = None
    """Its name, unless it is a loop."""

    runs: int | None = 1
    """How often it runs each time that it is entered, if that is a constant."""

    kept: list[Kept] = field(default_factory=list[Kept])
    inner: list[Scope] = field(default_factory=list["Scope"])
    """The loops in it, and a function for each call."""

    reused_by: Scope | None = None
    """The loop around it, or itself, whose next iteration frees all that it keeps."""

    is_entry: bool = False
    is_recursive: bool = False
    has_checkpoints: bool = False
    """Whether it drops what its calls keep."""
    is_between_checkpoints: bool = False

    def _lasting(self) -> list[Scope]:
        return [scope for scope in self.inner if scope.reused_by is not scope]

    @cached_property
    def sources(self) -> list[Scope]:
        """The scopes directly in this one that add to what it keeps."""
        return [
            scope
            for scope in self._lasting()
            if any(each.kept for each in reachable([scope], Scope._lasting))
        ]

    @cached_property
    def total(self) -> int | None:
        """The most that one run keeps with all that is in it, if that is a constant."""
        if self.is_recursive or any(item.more for item in self.kept):
            return None
        total = sum(item.bytes for item in self.kept)
        for scope in self.sources:
            if scope.runs is None or scope.total is None:
                return None
            total += scope.runs * scope.total
        return total


class _Scopes:
    def __init__(self, module: ModuleOp):
        graph = ModuleSummary(module)
        self._functions = {
            name: Scope(
                line_of(f),
                display_name(f),
                is_entry=name == ENTRY,
                is_recursive=name in graph.recursive,
            )
            for name, f in graph.functions.items()
        }
        self._made_in: dict[SSAValue, Scope] = {}
        self._outer: dict[Scope, Scope] = {}
        self._local: list[tuple[Scope, Scope]] = []
        """A scope that keeps something, and the loop that has made the tape for it."""
        self._outlasted: set[Scope] = set()
        """The loops in which something is kept on an older tape."""
        self.all: list[Scope] = []
        for name, function in graph.functions.items():
            self.all.append(self._functions[name])
            self._region(function.body, self._functions[name])
        placing = [scope for scope in self.all if scope.has_checkpoints]
        for scope in reachable(placing, lambda scope: scope.inner).difference(placing):
            scope.is_between_checkpoints = True
        for scope, home in self._local:
            if home not in self._outlasted:
                scope.reused_by = home.reused_by = home

    def _loop(self, op: Operation, outer: Scope, runs: int | None = None) -> Scope:
        loop = Scope(line_of(op), runs=runs)
        outer.inner.append(loop)
        self._outer[loop] = outer
        self.all.append(loop)
        return loop

    def _region(self, region: Region, outer: Scope) -> None:
        for blocks in components(region) if region.blocks else ():
            scope = self._loop(terminator(blocks[0]), outer) if is_cycle(blocks) else outer
            for block in blocks:
                for op in block.ops:
                    self._op(op, scope)

    def _note_lifetime(self, scope: Scope, home: Scope | None) -> None:
        if home is not None and home.function is None:
            self._local.append((scope, home))
        while scope is not home and scope in self._outer:
            self._outlasted.add(scope)
            scope = self._outer[scope]

    def _op(self, op: Operation, scope: Scope) -> None:
        self._made_in.update(dict.fromkeys(op.results, scope))
        if (found := kept_by(op)) is not None:
            item, tape = found
            scope.kept.append(item)
            scope.has_checkpoints |= isinstance(op, OpenSegmentOp)
            self._note_lifetime(scope, self._made_in.get(tape))
        if isinstance(op, func.CallOp) and op.callee.string_value() in self._functions:
            scope.inner.append(self._functions[op.callee.string_value()])
        elif isinstance(op, scf.ForOp):
            scope = self._loop(op, scope, trip_count(op))
        elif isinstance(op, scf.WhileOp):
            scope = self._loop(op, scope)
        for region in op.regions:
            self._region(region, scope)


def memory_scopes(module: ModuleOp) -> list[Scope]:
    """For a module whose requests are resolved and whose tensors are buffers."""
    return _Scopes(module).all
