"""Derivatives of the `memref` dialect: every access is repeated on a shadow of the same shape."""

from collections.abc import Sequence

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IntegerAttr, MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.allocations import ZEROED
from ad_dialect.emit import Emitter
from ad_dialect.tangents import AddOp, ZeroOp
from ad_dialect.tape import OwnOp
from silad.mlir_dialects.facts.kinds import NUMBERED_KINDS
from silad.passes.analysis.nesting import has_branches
from silad.passes.analysis.reachability import reachable
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import TRIVIAL, OpRule, attach, op_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Flat, Free, Load, Store
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.buffers import clear_buffer, for_each_index
from silad.passes.autodiff.rules.reinterpretation import FromBase
from silad.passes.expansions.combining import COMBINERS

attach(Flat(), memref.DimOp, memref.RankOp)
attach(FromBase(), memref.ReinterpretCastOp, memref.ExtractStridedMetaDataOp)
op_rule(memref.DeallocOp)(Free)


@op_rule(memref.LoadOp)
class LoadElement(Load[memref.LoadOp]):
    def store(self, load: memref.LoadOp, value: SSAValue) -> Operation:
        return memref.StoreOp.get(value, load.memref, load.indices)


@op_rule(memref.StoreOp)
class StoreElement(Store[memref.StoreOp]):
    def load(self, store: memref.StoreOp) -> Operation:
        return memref.LoadOp.get(store.memref, store.indices)


def _on_heap(op: memref.AllocOp | memref.AllocaOp) -> memref.AllocOp:
    on_heap = memref.AllocOp(op.dynamic_sizes, op.symbol_operands, op.memref.type, op.alignment)
    on_heap.attributes.update(op.attributes)
    return on_heap


@op_rule(memref.AllocOp, memref.AllocaOp)
class Allocate(OpRule[memref.AllocOp | memref.AllocaOp]):
    def describe(self, op: memref.AllocOp | memref.AllocaOp, facts: Facts) -> None:
        facts.allocates(op.memref)
        if isinstance(op, memref.AllocaOp):
            facts.frees(op.memref)

    def linearize(self, op: memref.AllocOp | memref.AllocaOp, lin: Linearizer) -> None:
        with_primal = lin.frees_shadow(op.memref)
        allocation = lin.primal.insert(op.clone() if with_primal else _on_heap(op))
        shadow = allocation.memref
        shadow.name_hint = None
        holds_references = lin.rules.reference(op.memref.type.element_type) is not None
        if not holds_references:
            allocation.attributes.pop(ZEROED, None)  # It is cleared below.
        lin.set_tangent(op.memref, shadow)
        region = op.parent_region()
        assert region is not None
        is_local = lin.activity.facts.memory(op.memref).local_allocation is op
        if lin.reverse and is_local and not has_branches(region) and not holds_references:
            # The forward sweep never touches this shadow, so the reverse sweep allocates it.
            lin.backward_only[allocation] = lambda emit, copy: clear_buffer(emit, copy.results[0])
            lin.in_reverse(lambda tr: _free(tr.emit, shadow))
            return
        clear_buffer(lin.primal, shadow)
        if not with_primal:
            lin.primal.insert(OwnOp(lin.tape, shadow))

    def outlive(self, op: memref.AllocOp | memref.AllocaOp, tape: SSAValue) -> None:
        emit = Emitter.before(op)
        buffer = emit.value(_on_heap(op))
        emit.insert(OwnOp(tape, buffer))
        op.memref.replace_all_uses_with(buffer)
        emit.block.erase_op(op)


def _free(emit: Emitter, buffer: SSAValue) -> None:
    emit.insert(memref.DeallocOp.get(buffer))


@op_rule(memref.CopyOp)
class Copy(OpRule[memref.CopyOp]):
    is_linear = True

    def describe(self, op: memref.CopyOp, facts: Facts) -> None:
        assert isa(op.source.type, MemRefType)
        if facts.rules.reference(op.source.type.element_type) is not None:
            return facts.assume_the_worst(op)
        facts.reads(op.source)
        facts.writes(op.destination)
        facts.flow(op.source, op.destination)

    def linearize(self, op: memref.CopyOp, lin: Linearizer) -> None:
        assert isa(op.source.type, MemRefType)
        target = lin.tangent(op.destination)
        if lin.rules.value(op.source.type.element_type) is None:
            lin.refuse(op, "a copy of active memory must be a copy of numbers")
        elif lin.is_active(op.source):
            lin.copy_of(op, lin.linear, [0, 1])
        elif lin.reverse:
            lin.in_reverse(lambda tr: clear_buffer(tr.emit, target))
        else:
            clear_buffer(lin.linear, target)

    def transpose(self, op: memref.CopyOp, tr: Transposer) -> None:
        def move(emit: Emitter, at: Sequence[SSAValue]) -> None:
            adjoint = emit.value(memref.LoadOp.get(op.destination, at))
            emit.insert(memref.StoreOp.get(emit.value(ZeroOp(adjoint.type)), op.destination, at))
            total = emit.value(AddOp(emit.value(memref.LoadOp.get(op.source, at)), adjoint))
            emit.insert(memref.StoreOp.get(total, op.source, at))

        for_each_index(tr.emit, op.destination, move)


@op_rule(memref.GetGlobalOp)
class GetGlobal(OpRule[memref.GetGlobalOp]):
    """A derivation, which can add a global to the module, gives it its shadow."""

    cost = TRIVIAL

    def describe(self, op: memref.GetGlobalOp, facts: Facts) -> None:
        facts.global_variable(op.name_.string_value(), op.memref)


def _later_users(op: Operation) -> list[Operation]:
    """The ops that an address flows on to. A comparison passes nothing of it on."""
    if isinstance(op, arith.CmpiOp):
        return []
    return [use.operation for result in op.results for use in result.uses]


@op_rule(memref.ExtractAlignedPointerAsIndexOp)
class Address(OpRule[memref.ExtractAlignedPointerAsIndexOp]):
    """An address that leaves `arith` may be used to read or write the buffer behind our back."""

    def describe(self, op: memref.ExtractAlignedPointerAsIndexOp, facts: Facts) -> None:
        users = reachable([op], _later_users) - {op}
        if not all(user.dialect_name() == "arith" for user in users):
            facts.flows_between([op.source], op.results)
            facts.writes(op.source)


@op_rule(memref.AllocaScopeOp)
class AllocaScope(OpRule[memref.AllocaScopeOp]):
    """The scope is dissolved, and its buffers go to the heap, where the tape can keep them."""

    def expand(self, op: memref.AllocaScopeOp, emit: Emitter) -> Sequence[SSAValue] | None:
        if len(op.scope.blocks) != 1:
            return None
        *body, end = op.scope.block.ops
        scoped: list[SSAValue] = []
        for nested in body:
            nested.detach()
            if isinstance(nested, memref.AllocaOp):
                scoped.append(emit.value(_on_heap(nested)))
                nested.memref.replace_all_uses_with(scoped[-1])
                nested.erase()
            else:
                emit.insert(nested)
        for buffer in scoped:
            _free(emit, buffer)
        return tuple(end.operands)


_FLOAT_KINDS = ("addf", "maximumf", "maxnumf", "minimumf", "minnumf", "mulf")
_COMBINER_BY_NUMBER = {NUMBERED_KINDS.index(kind): COMBINERS[kind] for kind in _FLOAT_KINDS}
_ASSIGN = NUMBERED_KINDS.index("assign")


@op_rule(memref.AtomicRMWOp)
class Atomic(OpRule[memref.AtomicRMWOp]):
    """A derivative runs on one thread, so the update need not be atomic."""

    def expand(self, op: memref.AtomicRMWOp, emit: Emitter) -> Sequence[SSAValue] | None:
        assert isa(op.kind, IntegerAttr)
        kind = op.kind.value.data
        if kind != _ASSIGN and kind not in _COMBINER_BY_NUMBER:
            return None
        old = emit.value(memref.LoadOp.get(op.memref, op.indices))
        new = op.value if kind == _ASSIGN else emit.value(_COMBINER_BY_NUMBER[kind](old, op.value))
        emit.insert(memref.StoreOp.get(new, op.memref, op.indices))
        return (old,)
