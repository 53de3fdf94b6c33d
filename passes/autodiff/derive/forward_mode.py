"""Forward mode: a linearized function is its own JVP."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from ad_dialect.tape import TapeOp, TapeType
from silad.passes.analysis.channels import append_arguments, append_operands, terminator
from silad.passes.autodiff.derive.calls import results_with_tangent_or_shadow
from silad.passes.autodiff.derive.local_tapes import close_tape
from silad.passes.autodiff.derive.program import Derivation
from silad.passes.autodiff.engine.facts import Body
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.rules.scf.structured import tangent_types, travels_beside


def take_tangents(body: Body, lin: Linearizer, parameters: Sequence[SSAValue]) -> None:
    """Adds a parameter for the tangent or shadow of each of these."""
    added = append_arguments(body.region.block, tangent_types(lin, parameters))
    for parameter, tangent in zip(parameters, added):
        lin.set_tangent(parameter, tangent)


def return_tangents(body: Body, lin: Linearizer, indices: Sequence[int]) -> None:
    end = terminator(body.region.block)
    values = [end.operands[i] for i in indices if lin.rules.tangent_type(end.operands[i].type)]
    append_operands(end, [lin.tangent(value, Emitter.before(end)) for value in values])


def linearize_callee(program: Derivation, body: Body, lin: Linearizer) -> None:
    block = body.region.block
    take_tangents(body, lin, [p for p in block.args if travels_beside(lin, p)])
    if program.calls.passes_tape:
        lin.tape = lin.shadow_tape = append_arguments(block, [TapeType()])[0]
    lin.block(block)
    return_tangents(body, lin, results_with_tangent_or_shadow(body, lin))


def _needs_tape(program: Derivation) -> bool:
    """Only objects and registered derivatives give a tape anything to own in forward mode."""
    ops = program.facts.body_of
    calls_others = any(isinstance(op, func.CallOp) and op not in program.facts.calls for op in ops)
    return calls_others or any(rt.ref in op.operand_types for op in ops)


def derive_jvp(program: Derivation, width: int, takes_tapes: bool) -> func.FuncOp:
    """`(arguments, tangents, tapes) -> (results, tangents)`"""
    root, chosen = program.facts.root, program.configuration
    block = root.region.block
    program.calls.passes_tape = _needs_tape(program)
    start = Emitter(block, block.first_op, program.root.location)
    inputs = [program.parameters[i] for i in chosen.wrt]
    inputs = [value for value in inputs if program.rules.tangent_type(value.type)]
    linearizers: dict[Body, list[Linearizer]] = {root: []}
    for _ in range(width):
        linearizers[root].append(Linearizer(program.activity, start.value(TapeOp())))
        take_tangents(root, linearizers[root][-1], inputs)
    for direction, lin in enumerate(linearizers[root]):
        program.globals.direction = direction
        if takes_tapes:
            unused = lin.tape
            lin.tape = lin.shadow_tape = append_arguments(block, [TapeType()])[0]
            close_tape(block, unused)
        program.give_shadows(lin, start)
        lin.block(block)
        return_tangents(root, lin, chosen.of)
        for body in program.calls.needed:
            linearizers.setdefault(body, []).append(Linearizer(program.activity, lin.tape))
            linearize_callee(program, body, linearizers[body][-1])
    program.raise_errors(linearizers)
    program.globals.clear(start.at_start(block))
    for body, directions in linearizers.items():
        for lin in directions:
            lin.erase_unused()
            if body is root:
                close_tape(block, lin.tape)
        if body is not root:
            program.publish(body, program.calls.names[body][0])
    return program.publish(root, program.symbols.fresh(f"{chosen.function}_jvp"))
