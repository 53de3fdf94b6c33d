"""Makes a JVP or a VJP, and its linear map, from the body of a function."""

from collections import defaultdict

from xdsl.ir import Block, SSAValue

from ad_dialect.errors import NotDifferentiableError
from sil_dialect.ops.calls import ApplyOp, TryApplyOp
from sil_dialect.ops.lifetimes import ArgumentOp, add_argument
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp
from sil_dialect.ops.traits import OwnershipKind
from sil_dialect.ownership.exclusivity import verify_exclusivity
from sil_dialect.types import OpenedType
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.values import expect
from silad.passes.sil.cloner import Cloner
from silad.passes.sil.cursor import erase, start_of
from silad.passes.sil.definite_init import resolve_initialization
from silad.passes.sil.differentiation.accessors import computing_step, wrapped_accessor
from silad.passes.sil.differentiation.builder import SILBuilder, function_type, generic_properties
from silad.passes.sil.differentiation.expansion import expand
from silad.passes.sil.differentiation.linear_maps import LinearMap
from silad.passes.sil.differentiation.linearization import ActiveCall, Linearization
from silad.passes.sil.differentiation.references import References
from silad.passes.sil.differentiation.session import Demand, TransformState
from silad.passes.sil.differentiation.steps import LINEAR_MAP, Apply, Config, MapSignature, Part
from silad.passes.sil.differentiation.thunks import linear_map_function_type
from silad.passes.sil.differentiation.trace import Trace
from silad.passes.sil.differentiation.witnesses import config_of


def linearized_copy(
    session: TransformState,
    original: FuncOp,
    copy: FuncOp,
    type: FunctionType,
    config: Config,
    request: Demand,
) -> Linearization:
    """Fills `copy` with the original's body, of `type`, under the same-type requirements."""
    types, signature = session.types, type.signature
    if not original.has_ownership:
        raise request.error(
            original, "only a function with ownership ([ossa]) can be differentiated"
        )
    resolve_initialization(original)
    # The copy would hide an overlap, since its accessors become getters and setters.
    verify_exclusivity(original, session.functions)
    equated = [r for r in signature.requirements if r.relation == "=="] if signature else []
    sides = (
        side for requirement in equated for side in (requirement.subject, requirement.constraint)
    )
    substitution = {side: types.reduce(side, signature) for side in sides if not side.is_concrete}
    copy.region.add_block(Cloner(types, substitution).blocks(original.body))
    expand(session, copy)
    plain = types.body_type(type).map(lambda part: types.reduce(part, signature))
    lin = Linearization(session, copy, plain, config, request)
    if accessor := wrapped_accessor(session, original):
        if step := computing_step(session, original):
            raise request.error(
                step,
                f"the wrapper of '{accessor.base_name}' does more than store it, "
                "which its TangentVector cannot follow",
            )
        lin.run_as_accessor(accessor)
    else:
        lin.run()
    return lin


class _Derivation:
    def __init__(self, lin: Linearization, part: Part):
        self.lin = lin
        self.part: Part = part
        self.session, self.types, self.function = lin.session, lin.types, lin.function
        self.maps = defaultdict[Block, list[SSAValue]](list)
        self.recorded: dict[Apply, tuple[int, MapSignature]] = {}
        """For each step, which of its block's linear maps it applies."""
        self.references = References(self.session, self.function)

    def call_derivative(self, call: ActiveCall) -> None:
        op, types = call.op, self.types
        request = Demand(op.location, "when differentiating this call", self.lin.request)
        b = SILBuilder(op, types)
        derivative = self.references.callable(b, op, call.config, self.part, request)
        generics = op.generic_arguments if function_type(derivative.value).signature else ()
        type = types.instantiate(function_type(derivative.value), generics)
        new = b.add(
            op.__class__(
                derivative.value,
                op.arguments,
                op.type_operands,
                type=type.return_type if isinstance(op, ApplyOp) else None,
                flags=op.flags,
                successors=list(op.successors),
                **generic_properties(generics),
            )
        )
        if isinstance(op, TryApplyOp):
            old, returned = (
                op.normal.args[0],
                add_argument(op.normal, type.return_type, OwnershipKind.OWNED),
            )
            for marker in [
                use.operation for use in old.uses if isinstance(use.operation, ArgumentOp)
            ]:
                erase(marker)
            b = SILBuilder(start_of(op.normal).anchor, types)
            SILBuilder(start_of(op.error).anchor, types).destroy(derivative.value)
        else:
            old, returned = op.results[0], new.results[0]
        b.destroy(derivative.value)
        *results, linear_map = b.unpack(returned, len(type.direct_results))
        old.replace_all_uses_with(b.pack(results))
        plain = types.instantiate(function_type(linear_map))
        if any(isinstance(part, OpenedType) for part in plain.walk()):
            raise request.error(op, "the tangent of an opened existential cannot be recorded")
        self.recorded[call.step] = (
            len(self.maps[call.block]),
            derivative.config.layout(derivative.original, self.part),
        )
        self.maps[call.block].append(b.convert(linear_map, plain))
        if isinstance(op, TryApplyOp):
            op.normal.erase_arg(op.normal.args[0])
        erase(op)

    def finish(self, name: str) -> None:
        lin, function, types = self.lin, self.function, self.types
        trace = Trace(self.session, function, self.part, lin.blocks, lin.steps, self.maps)
        returned = types.body_type(function.function_type).results[-1].type
        closure_type = expect(returned, FunctionType, "a linear map")
        trivial = types.is_trivial(trace.captured_type)
        captured = Slot(trace.captured_type, "" if trivial else "guaranteed")
        type = linear_map_function_type(types, closure_type, captured, function)
        serialized = ["serialized"] * ("serialized" in function.flags)
        linkage = "shared" if serialized else "private"
        linear = self.session.create(name, type, linkage, [*serialized, "ossa"], function.location)
        context = trace.record()
        b = SILBuilder(lin.exit, types)
        results = b.unpack(lin.exit.operand, len(lin.type.direct_results))
        lin.exit.operands = [
            b.pack([*results, b.convert(b.closure(linear, [context]), closure_type)])
        ]
        layout = lin.config.layout(lin.type, self.part)
        self._replay(LinearMap(linear, types, self.part, layout, lin.ports), trace)

    def _replay(self, linear: LinearMap, trace: Trace) -> None:
        trace.start_replay(linear)
        for block in trace.following:
            trace.enter(linear, block)
            steps = self.lin.steps.get(block, [])
            for step, location in reversed(steps) if linear.transposed else steps:
                linear.b.anchor.location = location
                if isinstance(step, Apply):
                    index, layout = self.recorded[step]
                    linear.apply(step, callee := trace.linear_map(linear.b, index), layout)
                    linear.b.destroy(callee)
                else:
                    linear.run(step)
            trace.leave(linear.b, block)
        linear.finish()


def derive(
    session: TransformState,
    witness: DifferentiabilityWitnessOp,
    function: FuncOp,
    part: Part,
    request: Demand,
) -> None:
    """Gives a body to `function`, the witness's JVP or VJP. Errors go to the session."""
    name = witness.original.string_value()
    original, config = session.functions[name], config_of(witness)
    type = original.function_type.constrained(witness.signature)
    lin = linearized_copy(session, original, function, type, config, request)
    derivation = _Derivation(lin, part)
    for call in lin.calls:
        try:
            derivation.call_derivative(call)
        except NotDifferentiableError as error:
            lin.errors.append(error)
    session.errors += lin.errors
    if not lin.errors:
        indices = original.function_type, config.parameters, config.results, witness.signature
        derivation.finish(session.mangler.derivative(LINEAR_MAP[part], name, *indices))
        session.unvisited.append((function, request))
