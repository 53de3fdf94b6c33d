"""Reverse mode: a forward sweep and a pullback, as two functions or as one."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, MemRefType, TensorType, UnitAttr
from xdsl.ir import Block, OpResult, SSAValue

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import INDEX, Emitter
from ad_dialect.tape import TapeOp, TapeType
from silad.passes.analysis.channels import append_arguments, append_operands, terminator
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.derive.calls import active_results
from silad.passes.autodiff.derive.forward_mode import (
    linearize_callee,
    return_tangents,
    take_tangents,
)
from silad.passes.autodiff.derive.kept_objects import keep_objects
from silad.passes.autodiff.derive.local_tapes import close_tape
from silad.passes.autodiff.derive.program import Derivation
from silad.passes.autodiff.engine.facts import Body
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.residuals import Residuals, redo_backward_only
from silad.passes.autodiff.engine.transpose import Adjoints, Transposer
from silad.passes.autodiff.rules.scf.records import read_record, write_record
from silad.passes.autodiff.rules.scf.structured import tangent_types


class _ReverseSweeps:
    """Linearizes the root and all that it calls, and transposes the callees."""

    def __init__(self, program: Derivation, *, one_shot: bool, takes_tape: bool):
        """`one_shot`: the reverse sweep runs once, in the same call as the forward one."""
        self.program = program
        program.place_checkpoints(one_shot)
        self.root, chosen, rules = program.facts.root, program.configuration, program.rules
        self.block = block = self.root.region.block
        buffers = [p for p in program.parameters if rules.has_companion(p.type)]
        overwrites = program.overwrites(one_shot)
        self.start = Emitter(block, block.first_op, program.root.location)
        self.lin = lin = Linearizer(program.activity, TapeOp().result, overwrites)
        inputs = [program.parameters[index] for index in chosen.wrt]
        self.inputs = [value for value in inputs if rules.value(value.type)]
        self.outputs = [i for i in chosen.of if rules.value(self.root.returns[0][i].type)]
        take_tangents(self.root, lin, [value for value in inputs if value in buffers])
        returned = [self.root.returns[0][index] for index in self.outputs]
        self.seeds = append_arguments(block, tangent_types(lin, returned) if one_shot else [])
        if takes_tape:
            (lin.tape,) = append_arguments(block, [TapeType()])
        else:
            lin.tape = self.start.value(TapeOp())
        lin.shadow_tape = lin.tape
        self.scratch = program.give_shadows(lin, self.start)
        if one_shot:
            lin.joined_blocks.add(block)
        lin.block(block)
        linearizers = {self.root: [lin]}
        for body in program.calls.needed:
            linearizers[body] = [Linearizer(program.activity, lin.tape, overwrites)]
            linearize_callee(program, body, linearizers[body][0])
        program.raise_errors(linearizers)
        self.transposers = {body: Transposer(lin) for body, (lin,) in linearizers.items()}
        if (checkpoints := program.calls.checkpoints) is not None:
            checkpoints.attach(program.facts, {body: lin for body, (lin,) in linearizers.items()})
        self.pullbacks = {
            body: self.split(
                body,
                active_results(body, program.activity),
                list(filter(program.activity.has_tangent, body.parameters)),
            )
            for body in program.calls.needed
        }

    def transpose(
        self,
        body: Body,
        mirror: Block,
        seeds: Sequence[SSAValue],
        outputs: Sequence[int],
        inputs: Sequence[SSAValue],
    ) -> list[SSAValue]:
        block, tr = body.region.block, self.transposers[body]
        end = terminator(block)
        if body is self.root:
            emit = Emitter(mirror, None, end.location)
            self.program.globals.clear(emit)
            if not tr.overwrites.one_shot:
                self._clear_scratch(emit)
        returned = [end.operands[index] for index in outputs]
        return tr.block(Adjoints(block, mirror), zip(returned, seeds), inputs)

    def _clear_scratch(self, emit: Emitter) -> None:
        """A pullback may run again, and must not add to what its last run left."""
        for shadow in self.scratch:
            rule = self.program.rules.reference(shadow.type)
            assert rule is not None
            rule.clear(shadow, emit)

    def split(self, body: Body, outputs: Sequence[int], inputs: Sequence[SSAValue]) -> Block:
        """Makes the function return a record, and gives `(tape, record, seeds) -> adjoints`."""
        block, tr = body.region.block, self.transposers[body]
        end, tape = terminator(block), tr.lin.tape
        seed_types = tangent_types(tr, [end.operands[index] for index in outputs])
        mirror = Block(arg_types=[TapeType(), INDEX, *seed_types])
        own_tape, record, *seeds = mirror.args
        adjoints = self.transpose(body, mirror, seeds, outputs, inputs)
        Emitter(mirror, None, end.location).insert(func.ReturnOp(*adjoints))
        lent = [body.parameters[index] for index in self.program.calls.lent_parameters(body)]
        given = dict(zip(lent, append_arguments(mirror, [value.type for value in lent])))
        given[tape] = own_tape
        residuals = Residuals(tr, mirror, lambda v: defining_block(v) is block, given)
        append_operands(end, [write_record(Emitter.before(end), tape, residuals.saved)])
        residuals.restore(read_record(residuals.emit, own_tape, record, residuals.saved))
        return mirror

    def finish(self) -> None:
        """Keeps alive what the reverse sweep reads, and hands the callees to the module."""
        facts, transposers = self.program.facts, self.transposers
        reread = {memory.find() for tr in transposers.values() for memory in tr.reread}
        for access in facts.freed:
            if reread.isdisjoint(facts.memories(access.reference)) or access.op.parent is None:
                continue
            if (tr := transposers.get(facts.body_of[access.op])) is None:
                reason = "the reverse sweep needs memory that this inactive function frees"
                raise not_differentiable(access.op, reason)
            facts.rules.of(access.op).outlive(access.op, tr.tape_at(access.op))
        keep_objects(facts, transposers)
        if (checkpoints := self.program.calls.checkpoints) is not None:
            checkpoints.refuse_what_is_taped()
        for body, tr in transposers.items():
            tr.finish()
            for block, tape in tr.local_tapes.items():
                close_tape(block, tape, into_buffers=True)
            if body is not self.root:
                forward, pullback = self.program.calls.names[body]
                self.program.publish(body, pullback, self.pullbacks[body])
                self.program.publish(body, forward)


def derive_vjp(program: Derivation, takes_tape: bool) -> func.FuncOp:
    """`(arguments, shadows, seeds, tape) -> (results, adjoints)`"""
    reverse = _ReverseSweeps(program, one_shot=True, takes_tape=takes_tape)
    root, block, mirror = reverse.root, reverse.block, Block()
    end = terminator(block)
    adjoints = reverse.transpose(root, mirror, reverse.seeds, reverse.outputs, reverse.inputs)
    Emitter(mirror).insert(func.ReturnOp(*adjoints))
    redo_backward_only(reverse.transposers[root], block, mirror)
    *ops, last = mirror.ops
    for op in ops:
        op.detach()
        block.insert_op_before(op, end)
    append_operands(end, last.operands)
    mirror.drop_all_references()
    reverse.finish()
    close_tape(block, reverse.lin.tape)
    function = program.publish(root, program.symbols.fresh(f"{program.configuration.function}_vjp"))
    if program.configuration.distinct:
        function.arg_attrs = ArrayAttr(
            DictionaryAttr({"llvm.noalias": UnitAttr()} if isinstance(type, MemRefType) else {})
            for type in function.function_type.inputs
        )
    return function


def waiting_buffers(program: Derivation) -> list[OpResult]:
    """The buffers and tensors that the root makes outside loops, and its reverse sweep reads."""
    reverse = _ReverseSweeps(program, one_shot=True, takes_tape=True)
    mirror = Block()
    reverse.transpose(reverse.root, mirror, reverse.seeds, reverse.outputs, reverse.inputs)
    used = {value for op in mirror.walk() for value in op.operands}
    reread = (m for tr in reverse.transposers.values() for m in tr.reread if m.has_companion)
    allocations = {op for memory in reread for op in memory.allocations}
    return [
        result
        for op in reverse.block.ops
        for result in op.results
        if op in allocations or (result in used and _is_computed_tensor(result))
    ]


def _is_computed_tensor(result: OpResult) -> bool:
    return isinstance(result.type, TensorType) and bool(result.op.operands)


def derive_split(program: Derivation) -> tuple[func.FuncOp, func.FuncOp]:
    """`(arguments, shadows, tape) -> (results, shadows, record)`, and its pullback."""
    reverse = _ReverseSweeps(program, one_shot=False, takes_tape=True)
    root, chosen = reverse.root, program.configuration
    return_tangents(root, reverse.lin, [i for i in chosen.of if i not in reverse.outputs])
    mirror = reverse.split(root, reverse.outputs, reverse.inputs)
    reverse.finish()
    pullback = program.publish(root, program.symbols.fresh(f"{chosen.function}_pullback"), mirror)
    if any(tr.drops_shadows for tr in reverse.transposers.values()):
        # Two runs must not share their look-ups.
        pullback.attributes["no_inline"] = UnitAttr()
    return program.publish(root, program.symbols.fresh(f"{chosen.function}_forward")), pullback
