"""
Objects that one function alone refers to while it changes them. Swift's convention gives an object
a tangent as if it were a value, which is right as long as no other reference sees a change.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Block, Operation, SSAValue
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker, RewritePattern

from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops import aggregates, allocations, calls, casts, lifetimes, memory
from sil_dialect.ops.control import ReturnOp
from sil_dialect.ops.literals import DebugValueOp, ValueMetatypeOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import AddressType, SwiftType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.analysis.reachability import reachable
from silad.passes.sil.closures import CallClosureDirectly, DeleteDeadClosure
from silad.passes.sil.definite_init import resolve_initialization
from silad.passes.sil.differentiation.context.addresses import root_of, writers_of

_SAME_OBJECT = (lifetimes.Identity, lifetimes.BorrowedOp, casts.UpcastOp, casts.UncheckedRefCastOp)
_SAME_VARIABLE = (lifetimes.Identity, allocations.ProjectBoxOp, memory.BeginAccessOp)
_KEEPS_NOTHING = (
    allocations.DeallocBoxOp,
    allocations.DeallocPartialRefOp,
    allocations.DeallocRefOp,
    allocations.DeallocStackOp,
    calls.MethodLookup,
    lifetimes.ArgumentOp,
    lifetimes.Effect,
    memory.DestroyAddrOp,
    memory.EndAccessOp,
    DebugValueOp,
    ValueMetatypeOp,
)


def is_initializer(name: str | None) -> bool:
    """Whether the function fills its last parameter, a new object, and returns it."""
    symbol = try_demangle(name or "")
    return symbol is not None and symbol.kind is SymbolKind.NONALLOCATING_INIT


def _binds_self(op: Operation) -> bool:
    """Whether it makes a closure of a struct's setter, whose call would hide what it changes."""
    if not isinstance(op, calls.PartialApplyOp):
        return False
    return any(slot.convention == "inout" for slot in op.passed_slots(op.callee_type))


def returned_by(op: Operation) -> SSAValue | None:
    if isinstance(op, calls.TryApplyOp):
        return op.normal.args[0]
    return op.result if isinstance(op, calls.ApplyOp) else None


@dataclass(eq=False)
class TracedObject:
    origin: SSAValue
    references: dict[SSAValue, None] = field(default_factory=dict[SSAValue, None])
    """The values that are this object for certain, and the variables that hold no other."""
    fields: list[aggregates.RefElementAddrOp] = field(
        default_factory=list[aggregates.RefElementAddrOp]
    )
    writes: list[Operation] = field(default_factory=list[Operation])
    """What changes its numbers, a call too."""
    escapes: list[Operation] = field(default_factory=list[Operation])
    """What may make a reference that is not among `references`."""

    @property
    def maker(self) -> Operation | None:
        """The op that gives the object, unless it is an argument of the function."""
        owner = self.origin.owner
        if isinstance(owner, Operation):
            return owner
        return owner.first_use.operation if owner.first_use else None

    @property
    def is_only_returned(self) -> bool:
        return all(isinstance(op, ReturnOp) for op in self.escapes)

    def changes_unseen(self) -> bool:
        """Whether every write comes before every escape."""
        owner = self.origin.owner
        home = owner if isinstance(owner, Block) else owner.parent

        def successors(block: Block) -> list[Block]:
            # Back at its origin, the references are to another object.
            return [b for b in block.last_op.successors if b is not home] if block.last_op else []

        blocks = [op.parent for op in self.escapes if op.parent]
        later = reachable([b for block in blocks for b in successors(block)], successors)
        return not any(
            write.parent in later
            or (write.parent is escape.parent and not write.is_before_in_block(escape))
            for write in self.writes
            for escape in self.escapes
        )


class Objects:
    def __init__(
        self,
        types: TypeContext,
        carries: Callable[[SwiftType], bool],
        implementations: Callable[[SSAValue], Sequence[FuncOp]],
    ):
        """`implementations` gives all that a callee may be, or nothing if that is not known."""
        self._types, self._carries, self._implementations = types, carries, implementations
        self._parameters: dict[tuple[FuncOp, int], TracedObject | None] = {}
        self._settled: set[FuncOp] = set()
        self._factories: dict[FuncOp, bool] = {}

    def is_object(self, value: SSAValue) -> bool:
        return self._types.kind(type_of(value)) == "class"

    def settle(self, function: FuncOp) -> None:
        """Resolves initialization, which leaves the setters of wrapped properties in closures."""
        resolve_initialization(function)
        if function in self._settled:
            return
        self._settled.add(function)
        if is_initializer(function.sym_name.data) or any(map(_binds_self, function.body.walk())):
            patterns: list[RewritePattern] = [
                CallClosureDirectly(function, self._types, lambda _: True),
                DeleteDeadClosure(function, self._types),
            ]
            applier = GreedyRewritePatternApplier(patterns, dce_enabled=False)
            PatternRewriteWalker(applier, walk_reverse=True).rewrite_region(function.body)

    def parameter(self, function: FuncOp, index: int) -> TracedObject | None:
        """What a function does with an argument. None if that is not known."""
        if (key := (function, index)) not in self._parameters:
            self._parameters[key] = None  # For a function that calls itself.
            if not function.is_declaration:
                self.settle(function)
                self._parameters[key] = self._trace(function.body.blocks[0].args[index])
        return self._parameters[key]

    def changed_in(self, function: FuncOp, name: str) -> list[TracedObject]:
        """The new objects that a body of the function `name` changes while no one else can see."""
        traced = map(self._trace, list(self._new_objects(function, name)))
        return [each for each in traced if each.writes and each.changes_unseen()]

    def _new_objects(self, function: FuncOp, name: str) -> Iterator[SSAValue]:
        if is_initializer(name) and not function.is_declaration:
            yield function.body.blocks[0].args[-1]
        for op in function.body.walk():
            if isinstance(op, allocations.AllocRefOp | allocations.AllocRefDynamicOp):
                yield op.results[0]
            elif (result := returned_by(op)) and self.is_object(result):
                callees = self._implementations(op.operands[0])
                if callees and all(map(self._is_factory, callees)):
                    yield result

    def _is_factory(self, function: FuncOp) -> bool:
        """Whether it returns the only reference to a new object."""
        if function not in self._factories:
            self._factories[function] = False  # For a function that calls itself.
            if not function.is_declaration and not is_initializer(function.sym_name.data):
                self.settle(function)
                traced = map(self._trace, list(self._new_objects(function, function.sym_name.data)))
                self._factories[function] = any(t.escapes and t.is_only_returned for t in traced)
        return self._factories[function]

    def _trace(self, origin: SSAValue) -> TracedObject:
        """Takes each variable to hold only this object, until it proves to hold another too."""
        mixed: set[SSAValue] = set()
        while True:
            traced, variables = self._follow(origin, mixed)
            found = {
                variable
                for variable, stores in variables.items()
                if any(store.source not in traced.references for store in stores)
            }
            if not found:
                return traced
            mixed |= found

    def _follow(
        self, origin: SSAValue, mixed: set[SSAValue]
    ) -> tuple[TracedObject, dict[SSAValue, list[memory.Storing]]]:
        traced, variables = TracedObject(origin), dict[SSAValue, list[memory.Storing]]()
        pending = [origin]
        while pending:
            if (value := pending.pop()) in traced.references:
                continue
            traced.references[value] = None
            for use in value.uses:
                user = use.operation
                if isinstance(user, _SAME_OBJECT) and not use.index:
                    pending.append(user.results[0])
                elif isinstance(user, aggregates.RefElementAddrOp):
                    traced.fields.append(user)
                    if self._carries(type_of(user.result)):
                        traced.writes += writers_of(user.result)
                elif isinstance(user, calls.CallInstruction) and use.index:
                    pending += self._pass(traced, user, use.index - 1)
                elif isinstance(user, memory.Storing):
                    variable = root_of(user.destination)
                    if variable in variables:
                        continue
                    if variable in mixed or (accesses := _accesses(variable)) is None:
                        traced.escapes.append(user)
                        continue
                    addresses, variables[variable], loaded = accesses
                    traced.references.update(dict.fromkeys(addresses))
                    pending += loaded
                elif not isinstance(user, _KEEPS_NOTHING):
                    traced.escapes.append(user)
        return traced, variables

    def _pass(
        self, traced: TracedObject, call: calls.CallInstruction, index: int
    ) -> list[SSAValue]:
        """Notes what a call does with the object. Gives its result, if that is the object too."""
        is_closure = isinstance(call, calls.PartialApplyOp)
        callees = () if is_closure else self._implementations(call.callee)
        inner = [self.parameter(callee, index) for callee in callees]
        if is_initializer(called_symbol(call)) and index == len(call.arguments) - 1:
            if inner and inner[0] and inner[0].escapes and inner[0].is_only_returned:
                return [result] if (result := returned_by(call)) else []
        elif any(each and each.writes for each in inner):
            traced.writes.append(call)
        if not inner or any(each is None or each.escapes for each in inner):
            traced.escapes.append(call)
        return []


def _accesses(
    variable: SSAValue,
) -> tuple[list[SSAValue], list[memory.Storing], list[SSAValue]] | None:
    """The addresses, stores and loaded values of a local variable, if it has no other use."""
    if not isinstance(variable.owner, allocations.AllocStackOp | allocations.AllocBoxOp):
        return None
    addresses, stores, loaded = [variable], list[memory.Storing](), list[SSAValue]()
    for address in addresses:
        for user in (use.operation for use in address.uses):
            if isinstance(user, _SAME_VARIABLE):
                addresses.append(user.results[0])
            elif isinstance(user, memory.LoadOp | memory.LoadBorrowOp):
                loaded.append(user.results[0])
            elif isinstance(user, memory.Storing) and isinstance(address.type, AddressType):
                stores.append(user)
            elif not isinstance(user, _KEEPS_NOTHING):
                return None
    return addresses, stores, loaded
