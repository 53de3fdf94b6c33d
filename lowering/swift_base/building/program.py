"""The core module that is being made, and the work that is left to do for it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, LocationAttr, ModuleOp, StringAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from ad_dialect.requests import DISPLAY_NAME
from sil_dialect.declarations.entity import Entity
from sil_dialect.text.namesakes import indistinct
from silad.lowering.abi.tangents import Values
from silad.lowering.swift_base.building.callbacks import Callbacks
from silad.lowering.swift_base.checks.exclusivity import Accesses
from silad.lowering.swift_base.checks.global_changes import Changes
from silad.lowering.swift_base.checks.global_ledger import Ledger
from silad.lowering.swift_base.checks.refusals import Refusal, refuse_unavoidable
from silad.lowering.swift_base.checks.reruns import Rerun, require_repeatable
from silad.lowering.swift_base.model.leaves import CORE_TYPES
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Template
from silad.lowering.swift_base.source.constants import ConstantFormulas
from silad.lowering.swift_base.source.entities import SILEntities

T = TypeVar("T")


class Tags(Generic[T]):
    """Numbers for the things that a run must tell apart, in the order in which they are met."""

    def __init__(self) -> None:
        self.tagged: list[T] = []
        self._tags: dict[T, int] = {}

    def tag(self, thing: T) -> int:
        if thing not in self._tags:
            self._tags[thing] = len(self.tagged)
            self.tagged.append(thing)
        return self._tags[thing]


class TypeTags(Tags[Type]):
    def tag(self, thing: Type) -> int:
        for part in thing.swift.walk():
            declared = thing.table.context.declaration(part)
            if declared and declared.namesakes:
                raise Unsupported(indistinct(declared.type.path))
        return super().tag(thing)


class OpenFunction(Protocol):
    """A function that gains a case for each tag that is given out, and so is finished last."""

    def schedule_new_cases(self) -> None: ...

    def close(self) -> None: ...


@dataclass
class Freezes:
    """References through which numbers are to be read as constants, as by `withoutDerivative`."""

    marks: dict[Operation, bool] = field(default_factory=dict[Operation, bool])
    """Ops that stand for their operand, a reference: frozen if True, no longer frozen if False."""
    of_closures: set[Operation] = field(default_factory=set[Operation])
    """The marks that freeze a closure."""
    closures_share: bool = False
    """Whether a closure that is stopped may reach numbers other than its own captured ones."""


@dataclass
class Charts:
    """What is needed to differentiate `move(by:)`, for tangents that it alone explains."""

    moves: set[str] = field(default_factory=set[str])
    """The functions that call one, and whose derivative is requested."""
    dependents: set[str] = field(default_factory=set[str])
    """The functions whose witnesses need such a derivative."""
    constrained: dict[Type, Collection[int]] = field(default_factory=dict[Type, Collection[int]])
    """For each struct, the leaves that cannot move on their own."""
    marks: dict[str, func.FuncOp] = field(default_factory=dict[str, func.FuncOp])
    """For each kind of number, the function that stands for a write to such a leaf."""
    varies_storage: bool = False
    """Whether the entry is differentiated by such leaves, rather than along a tangent."""


class ForwardMode:
    """Work that only a program with a derivative in forward mode needs."""

    def __init__(self) -> None:
        self.is_used = False
        self._waiting: list[Callable[[], None]] = []

    def ask(self) -> None:
        self.is_used = True
        while self._waiting:
            self._waiting.pop()()

    def then(self, work: Callable[[], None]) -> None:
        self._waiting.append(work)
        if self.is_used:
            self.ask()


@dataclass
class Doubts:
    """Where differentiating storage is impossible, or may not give what Swift's own order does."""

    has_requests: bool = False
    """Whether the program takes a derivative itself."""
    has_differentials: bool = False
    """Whether it takes one in forward mode."""
    of_requests: bool = False
    """In one of those."""
    of_witnesses: bool = False
    """In any derivative that passes through a registered one."""
    of_entry: bool = False
    """In a derivative by the parameters of the entry."""


class CoreModule:
    """All that the functions of one lowered program share."""

    def __init__(self, source: SILEntities, callbacks: Callbacks, runs_main: bool, finalizes: bool):
        self.source = source
        self.callbacks = callbacks
        self.module = ModuleOp([])
        self.runs_main = runs_main
        self.types = Types(source, finalizes)
        self.constants = ConstantFormulas(source)
        self.values = Values(self.module)
        self.closures = Tags[Template]()
        self.dynamic_types = TypeTags()
        self.outlined: dict[Hashable, func.FuncOp] = {}
        self.dispatchers: list[OpenFunction] = []
        self.lineage = Counter[str]()
        """How often each function is specialized along the calls that lead to the current one."""
        self.externals: dict[str, func.FuncOp] = {}
        self.exported: set[str] = set()
        self.changes = Changes(source)
        self.ledger = Ledger()
        self.refusals: list[Refusal] = []
        self.may_rerun = True
        """Whether a differential may run its function again."""
        self.reruns: list[Rerun] = []
        self.accesses = Accesses()
        self.boxed_captures: set[SSAValue] = set()
        """The parameters of SIL closures that are addresses into the box of a variable."""
        self.freezes = Freezes()
        self.charts = Charts()
        self.doubts = Doubts()
        self.forward_mode = ForwardMode()
        self._jobs: list[tuple[Callable[[], None], LocationAttr, Counter[str]]] = []
        self._names = Counter[str]()
        self._destructors: dict[tuple[int, ...], str] = {}

    def declare(
        self,
        name: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        location: LocationAttr,
        display_name: str | None = None,
    ) -> func.FuncOp:
        """A private function without a body, whose symbol is `name` and a number."""
        self._names[name] += 1
        type = FunctionType.from_lists(
            [CORE_TYPES[leaf] for leaf in inputs], [CORE_TYPES[leaf] for leaf in outputs]
        )
        op = func.FuncOp(f"{name}.{self._names[name]}", type, Region(), "private")
        op.location = location
        if display_name:
            op.attributes[DISPLAY_NAME] = StringAttr(display_name)
        self.module.body.block.add_op(op)
        return op

    def destructor(self, offsets: tuple[int, ...], location: LocationAttr) -> str | None:
        """A function that releases the references at these offsets of an object."""
        if offsets and offsets not in self._destructors:
            op = self.declare("swift.destroy", ["ref"], [], location)
            op.body.add_block(block := Block(arg_types=[rt.ref]))
            emit = Emitter(block, None, location)
            for offset in offsets:
                held = emit.value(rt.LoadOp(block.args[0], emit.i64(offset), rt.ref))
                emit.insert(rt.ReleaseOp(held))
            emit.insert(func.ReturnOp())
            self._destructors[offsets] = op.sym_name.data
        return self._destructors.get(offsets)

    def link_core_functions(self) -> None:
        """Copies in what the source holds of other dialects."""
        for op in self.source.module.ops:
            is_import = isinstance(op, func.FuncOp) and op.sym_name.data in self.exported
            if not isinstance(op, Entity) and not is_import:
                self.module.body.block.add_op(op.clone())

    def schedule(self, job: Callable[[], None], location: LocationAttr) -> None:
        self._jobs.append((job, location, self.lineage))

    def complete(self) -> None:
        """Emits all that has been asked for, and all that this asks for in turn."""
        while True:
            while self._jobs:
                job, location, self.lineage = self._jobs.pop()
                try:
                    job()
                except Unsupported as error:
                    raise error.at(location) from None
            for dispatcher in self.dispatchers:
                dispatcher.schedule_new_cases()
            if not self._jobs:
                break

    def close(self) -> None:
        """After this no code may be added."""
        self.complete()
        for dispatcher in self.dispatchers:
            dispatcher.close()
        refuse_unavoidable(self.module, self.exported, self.refusals)
        self.ledger.refuse_certain_failures(self.module, self.exported)
        require_repeatable(self.module, self.reruns, self.accesses.emitted)
        self.accesses.enforce(self.module)
