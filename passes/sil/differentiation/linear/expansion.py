"""
Restates, in the copy of a function that becomes its derivative, what has no linear steps of its
own: coroutines, local functions, methods that change an object, witnesses of known types, array
literals, selections, and edges that a step cannot stand on.
"""

from collections.abc import Callable

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

from ad_dialect.cfg import sort_blocks
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops import aggregates, casts, lifetimes, pointers
from sil_dialect.ops.calls import ApplyOp, BeginApplyOp, ClassMethodOp, EndApplyOp, TryApplyOp
from sil_dialect.ops.literals import IntegerLiteralOp, MetatypeOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import INT, SELF, BoxType, GenericSignature, MetatypeType, SwiftType, array
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.values import pointee
from silad.passes.sil.definite_init import resolve_initialization
from silad.passes.sil.differentiation.context.accessors import wrapped_accessor
from silad.passes.sil.differentiation.context.addresses import ALLOCATE_ARRAY
from silad.passes.sil.differentiation.context.floats import WRAPPERS
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.differentiation.linear.assigning_operators import (
    AssignOperatorResult,
    is_default_assignment,
)
from silad.passes.sil.differentiation.linear.branches import (
    SelectByBranch,
    SplitEdges,
    needs_branches,
)
from silad.passes.sil.differentiation.linear.coalescing import BranchOnOptional
from silad.passes.sil.differentiation.linear.devirtualization import (
    changing_callee,
    concrete_witness,
    simd_witness,
)
from silad.passes.sil.editing.builder import SILBuilder, generic_properties
from silad.passes.sil.editing.inliner import SILInliner, can_inline
from silad.passes.sil.editing.lifetimes import FrameSlots

_CallTest = Callable[[Operation], bool]
_MAX_INLINED = 2_000
_ARRAY = array(SELF)


def _array_method(*parameters: Slot, result: Slot | None = None) -> FunctionType:
    return FunctionType(
        parameters, (result,) if result else (), "method", signature=GenericSignature((SELF,))
    )


_GET = "$sSayxSicig", _array_method(Slot(INT), Slot(_ARRAY, "guaranteed"), result=Slot(SELF, "out"))
_SET = "$sSayxSicis", _array_method(Slot(SELF, "in"), Slot(INT), Slot(_ARRAY, "inout"))
_MODIFY_ELEMENT = "$sSayxSiciM"
_APPEND = "$sSa6appendyyxnF", _array_method(Slot(SELF, "in"), Slot(_ARRAY, "inout"))
_EMPTY = (
    "$sS2ayxGycfC",
    _array_method(Slot(MetatypeType(_ARRAY, "thin")), result=Slot(_ARRAY, "owned")),
)


def _shares_memory(op: Operation) -> bool:
    if not isinstance(op, ApplyOp | TryApplyOp):
        return isinstance(op, BeginApplyOp)
    slots = op.callee_type.parameters
    return any(s.convention == "inout_aliasable" or isinstance(s.type, BoxType) for s in slots)


def _passes_builtin_floats(op: Operation) -> bool:
    """They are not `Differentiable`, so the callee can have no witness."""
    if not isinstance(op, ApplyOp | TryApplyOp):
        return False
    slots = (*op.callee_type.parameters, *op.callee_type.results)
    return any(slot.type in WRAPPERS for slot in slots)


class _Expansion(RewritePattern):
    def __init__(self, state: TransformState, function: FuncOp):
        self.state, self.types, self.function = state, state.types, function

    def has_tangent(self, type: SwiftType) -> bool:
        return self.types.conforms(type, "Differentiable", self.function.function_type.signature)

    def may_see(self, callee: FuncOp) -> bool:
        """The body of a function that is not inlinable may name what an inlinable one must not."""
        is_inlinable = "serialized" in self.function.flags and self.state.exported_only
        return not is_inlinable or "serialized" in callee.flags

    def callee(self, b: SILBuilder, method: tuple[str, FunctionType]) -> SSAValue:
        return b.reference(self.state.library_function(*method))


class _Devirtualize(_Expansion):
    """Calls directly a method that is to be inlined, or that has a derivative in the library."""

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: ApplyOp | TryApplyOp | BeginApplyOp, rewriter: PatternRewriter
    ) -> None:
        method, callee, generics = op.callee.owner, None, op.generic_arguments
        if isinstance(method, ClassMethodOp):
            callee = changing_callee(self.state, op, self.function)
        elif found := concrete_witness(self.state, op, self.function):
            callee, generics = found
        if callee is None or callee.is_declaration or not self.may_see(callee):
            callee = simd_witness(self.state, op)
        if callee is None:
            return
        op.operands[0] = SILBuilder(op, self.types).reference(callee)
        op.properties.pop("substitutions", None)
        op.properties.update(generic_properties(generics))
        rewriter.notify_op_modified(op)


class _InlineIntoCaller(_Expansion):
    """
    Coroutines, local functions such as `defer`, and methods that change an object work on their
    caller's memory. The thunk of a witness only leads to a function that has a derivative.
    """

    def __init__(self, state: TransformState, function: FuncOp, is_wanted: _CallTest):
        super().__init__(state, function)
        self.is_wanted, self.count = is_wanted, 0

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: ApplyOp | TryApplyOp | BeginApplyOp, rewriter: PatternRewriter
    ) -> None:
        callee = self.state.functions.get(name := called_symbol(op) or "")
        if callee is None or callee.is_declaration:
            return
        is_witness = callee.function_type.representation.startswith("witness_method")
        if not (
            _shares_memory(op) or _passes_builtin_floats(op) or is_witness or self.is_wanted(op)
        ):
            if not changing_callee(self.state, op, self.function) or not self.may_see(callee):
                return
        is_recursive = any(called_symbol(inner) == name for inner in callee.body.walk())
        if is_recursive or name in self.state.registered:
            return
        if callee.has_ownership != self.function.has_ownership:
            return
        resolve_initialization(callee)
        if self.count < _MAX_INLINED and can_inline(op, callee):
            self.count += 1
            SILInliner(op, callee, self.types, self.count).run(rewriter)


class _GetAndSet(_Expansion):
    """Access in place to an element or a wrapped property becomes a get, and later a set."""

    def _accessors(self, op: BeginApplyOp) -> tuple[FuncOp, FuncOp] | None:
        state, name = self.state, called_symbol(op) or ""
        if name == _MODIFY_ELEMENT and self.has_tangent(op.generic_arguments[0]):
            return state.library_function(*_GET), state.library_function(*_SET)
        # The last letter of an accessor's symbol is g for get, s for set and M for modify.
        getter, setter = (state.functions.get(name[:-1] + letter) for letter in "gs")
        # Going around a registered derivative of the getter or setter would lose it.
        is_registered = not state.registered.isdisjoint(name[:-1] + letter for letter in "gs")
        if name.endswith("M") and getter and setter and len(op.yielded) == 1:
            if is_registered or wrapped_accessor(state, getter):
                return getter, setter
        return None

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BeginApplyOp, rewriter: PatternRewriter) -> None:
        if not (accessors := self._accessors(op)):
            return
        (getter, setter), generics = accessors, op.generic_arguments
        value = FrameSlots(self.function).allocate(pointee(op.yielded[0]))
        b = SILBuilder(op, self.types)
        b.invoke(b.reference(getter), op.arguments, [value], generics)
        for end in [use.operation for use in op.token.uses]:
            b = SILBuilder(end, self.types)
            b.invoke(b.reference(setter), [value, *op.arguments], [], generics)
            b.destroy(value)
            rewriter.replace(end, [], [b.pack([])] if isinstance(end, EndApplyOp) else [])
        rewriter.replace(op, [], [value, None])


class _AppendElements(_Expansion):
    """The elements of an array literal are made in stack slots, and then appended."""

    _PLUMBING = (
        aggregates.DestructureTupleOp,
        aggregates.StructExtractOp,
        aggregates.RefTailAddrOp,
        casts.PointerToAddressOp,
        casts.UncheckedRefCastOp,
        lifetimes.BeginBorrowOp,
        lifetimes.EndBorrowOp,
        lifetimes.MarkDependenceOp,
        pointers.IndexAddrOp,
    )

    def _plumbing(self, allocation: ApplyOp) -> list[Operation]:
        found: list[Operation] = [allocation]
        for op in found:
            users = (use.operation for result in op.results for use in result.uses if not use.index)
            found += [user for user in users if isinstance(user, self._PLUMBING)]
        return found

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ApplyOp, rewriter: PatternRewriter) -> None:
        if called_symbol(op) != ALLOCATE_ARRAY or not self.has_tangent(op.generic_arguments[0]):
            return
        if not isinstance(count := op.arguments[0].owner, IntegerLiteralOp) or not count.value.data:
            return
        generics, plumbing = op.generic_arguments, self._plumbing(op)
        frame = FrameSlots(self.function)
        slots = [frame.allocate(generics[0]) for _ in range(count.value.data)]
        own = set(plumbing)
        for part in plumbing:
            index = part.index.owner if isinstance(part, pointers.IndexAddrOp) else None
            for use in [use for result in part.results for use in result.uses]:
                user = use.operation
                if user in own:
                    continue
                name = readable_name(called_symbol(user) or "")
                if name == "_finalizeUninitializedArray(_:)":
                    rewriter.replace(
                        user, [], [self._build(SILBuilder(user, self.types), slots, generics)]
                    )
                elif name == "_deallocateUninitializedArray(_:)":
                    rewriter.replace(user, [], [SILBuilder(user, self.types).pack([])])
                else:
                    position = index.value.data if isinstance(index, IntegerLiteralOp) else 0
                    user.operands[use.index] = slots[position]
        for part in reversed(plumbing):
            rewriter.erase(part, safe_erase=False)

    def _build(
        self, b: SILBuilder, slots: list[SSAValue], generics: tuple[SwiftType, ...]
    ) -> SSAValue:
        type = array(generics[0])
        result = b.allocate(type)
        metatype = b.value(MetatypeOp(type=MetatypeType(type, "thin")))
        b.invoke(self.callee(b, _EMPTY), [metatype], [result], generics)
        for slot in slots:
            b.call(self.callee(b, _APPEND), [slot, result], generics)
        value = b.load(result, "take")
        b.deallocate([result])
        return value


def _is_expanded(state: TransformState, op: Operation, function: FuncOp) -> bool:
    if isinstance(op, ApplyOp | TryApplyOp):
        if simd_witness(state, op) or is_default_assignment(state, op):
            return True
        if changing_callee(state, op, function) or concrete_witness(state, op, function):
            return True
    if _shares_memory(op) or _passes_builtin_floats(op) or needs_branches(op):
        return True
    return called_symbol(op) == ALLOCATE_ARRAY


def expand(state: TransformState, function: FuncOp, inlines: _CallTest = lambda _: False) -> None:
    """`inlines` says which further calls to inline, also of `??`."""
    if any(inlines(op) or _is_expanded(state, op, function) for op in function.body.walk()):
        patterns: list[RewritePattern] = [
            AssignOperatorResult(state),
            _Devirtualize(state, function),
            _GetAndSet(state, function),
            _InlineIntoCaller(state, function, inlines),
            _AppendElements(state, function),
            BranchOnOptional(state, inlines),
            SelectByBranch(state.types),
            SplitEdges(),
        ]
        applier = GreedyRewritePatternApplier(patterns, dce_enabled=False)
        walker = PatternRewriteWalker(applier, walk_reverse=True)
        # Dropping the blocks that inlining leaves dead may let another coroutine be inlined.
        while walker.rewrite_region(function.body):
            sort_blocks(function.body)
