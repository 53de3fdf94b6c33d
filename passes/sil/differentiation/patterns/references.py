"""Patterns that look up the derivative of what a function value is made from."""

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern

from ad_dialect.functions import DifferentiabilityWitnessFunctionOp, DifferentiableFunctionExtractOp
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.calls import ClassMethodOp, WitnessMethodOp
from sil_dialect.ops.lifetimes import BeginBorrowOp, EndBorrowOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.types.attributes import Member
from sil_dialect.types.functions import FunctionType
from silad.passes.sil.differentiation.context.config import Config
from silad.passes.sil.differentiation.context.methods import (
    Method,
    derivative_members,
    sole_implementation,
)
from silad.passes.sil.differentiation.context.origins import Origin, is_bundle, origin_of
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.context.witnesses import (
    config_of,
    derivative_function_type,
    derivative_type_in,
    unmet_requirements,
    witness_for,
)
from silad.passes.sil.differentiation.library.linking import (
    declare_exported_witness,
    holds_objects,
    is_left_to_library,
    supply_derivative,
)
from silad.passes.sil.differentiation.linear.library_calls import caller_of_libm
from silad.passes.sil.differentiation.patterns.conversions import carry
from silad.passes.sil.differentiation.patterns.requests import (
    ConversionRequest,
    DerivativeRequest,
    Found,
    Goal,
    TransformPattern,
    function_around,
)
from silad.passes.sil.editing.builder import Generics, SILBuilder, function_type
from silad.passes.sil.editing.cursor import start_of


def reference_witness(
    state: TransformState, b: SILBuilder, name: str, generics: Generics, goal: Goal, demand: Demand
) -> Found:
    """Emits a reference to the derivative of the function `name`, which is then in demand."""
    function = state.functions.get(name)
    if function is None:
        raise demand.error(b.anchor, f"'{readable_name(name)}' is not declared")
    type, scope = function.function_type, function_around(b.anchor)
    environment = scope.function_type.signature
    is_library = is_left_to_library(state, function, goal.config)
    if is_library and (state.exported_only or holds_objects(state, generics)):
        supplied = supply_derivative(state, function, goal.part, goal.config, generics, environment)
        if supplied:
            return Found(b.reference(supplied.function), supplied.config, type, name)
    if is_library and state.exported_only:
        declare_exported_witness(state, function, goal.config, b.anchor, demand)
    witness = witness_for(state, function, goal.config, b.anchor, demand)
    state.need(witness, (goal.part,), demand)

    what = f"the derivative of '{readable_name(name)}'"
    is_inlinable = "serialized" in scope.flags and "thunk" not in scope.flags
    if is_inlinable and not witness.linkage.data.startswith(("public", "package", "shared")):
        raise demand.error(
            b.anchor, f"{what} is not public, so an inlinable function cannot use it"
        )
    if unmet := unmet_requirements(
        state.types, witness.signature, type.signature, generics, environment
    ):
        listed = ", ".join(
            f"{r.subject.spelling} {r.relation} {r.constraint.spelling}" for r in unmet
        )
        raise demand.error(b.anchor, f"{what} has requirements that are not met: {listed}")

    config = config_of(witness)
    result_type = derivative_function_type(state, witness, goal.part, demand)
    reference = DifferentiabilityWitnessFunctionOp(
        goal.part, name, type, *config, result_type, witness.signature, witness.kind.data
    )
    return Found(b.value(reference), config, type, name)


class Lookup(TransformPattern):
    """Finds the derivative of the origin, and leaves a request to convert it."""

    def builder_for(self, op: DerivativeRequest, origin: Origin) -> SILBuilder:
        """Where to take the derivative of the origin."""
        if origin.value is not op.original and function_type(origin.value).is_thick:
            # A bundle is alive where it is defined, but need not be any longer at the request.
            owner = origin.value.owner
            anchor = owner.next_op if isinstance(owner, Operation) else start_of(owner).anchor
            assert anchor is not None
            return self.builder(anchor)
        return self.builder(origin.applications[0] if origin.applications else op)

    def request_conversion(
        self,
        op: DerivativeRequest,
        origin: Origin,
        found: Found,
        b: SILBuilder,
        rewriter: PatternRewriter,
    ) -> None:
        if b.anchor is not op and not origin.applications:
            found = found._replace(value=carry(found.value, self.builder(op)))
        unbound = len(origin.applications)
        conversion = ConversionRequest(found, op.original, op.goal, op.target, unbound)
        conversion.location = op.location
        rewriter.replace(op, conversion)


class ExtractFromBundle(Lookup):
    """A `@differentiable` function value carries its derivatives."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DerivativeRequest, rewriter: PatternRewriter) -> None:
        origin = origin_of(self.state, op.original)
        if not is_bundle(origin.value):
            return
        b, goal, demand = self.builder_for(op, origin), op.goal, self.demand(op)
        type = function_type(origin.value)
        config = Config(*type.bundle_indices())
        if not config.covers(goal.config):
            raise demand.error(b.anchor, "cannot differentiate by a '@noDerivative' parameter")
        part_type = derivative_type_in(b.anchor, type.unbundled(), goal.part, config, demand)
        borrowed = b.value(BeginBorrowOp(origin.value))
        part = b.value(DifferentiableFunctionExtractOp(borrowed, goal.part, part_type))
        derivative = b.copy(part)
        b.add(EndBorrowOp(borrowed))
        self.request_conversion(op, origin, Found(derivative, config, type), b, rewriter)


class ReferenceWitness(Lookup):
    """The derivative of a known function is a `differentiability_witness_function`."""

    def _known_function(self, value: SSAValue) -> str | None:
        if isinstance(value.owner, FunctionRefOp):
            return value.owner.callee.string_value()
        if isinstance(value.owner, ClassMethodOp):
            return sole_implementation(self.state, value.owner)
        return None

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DerivativeRequest, rewriter: PatternRewriter) -> None:
        origin = origin_of(self.state, op.original)
        name = op.goal.stand_in or self._known_function(origin.value)
        if name is None:
            return
        b, goal = self.builder_for(op, origin), op.goal
        name = caller_of_libm(self.state, name) or name
        generics = goal.generics
        if origin.applications:
            generics = origin.applications[0].generic_arguments
        found = reference_witness(self.state, b, name, generics, goal, self.demand(op))
        self.request_conversion(op, origin, found, b, rewriter)


class LookUpMethodDerivative(Lookup):
    """The derivative of a `class_method` or `witness_method` is its `!jvp` or `!vjp` member."""

    def _choose_member(
        self, method: Method, goal: Goal, where: Operation, demand: Demand
    ) -> Member:
        """The smallest that covers the goal. It has an `S` for each parameter that it covers."""
        declared = derivative_members(self.state, method, goal.part)
        kind = "protocol requirement" if isinstance(method, WitnessMethodOp) else "class method"
        what = f"the {kind} '{method.member.owner}.{method.member.identifier}'"
        if not declared:
            raise demand.error(where, f"{what} is not marked '@differentiable'")
        wanted = goal.config.parameters
        covering = [m for m in declared if all(m.parameters[index] == "S" for index in wanted)]
        if not covering:
            raise demand.error(where, f"{what} is '@differentiable' only by other parameters")
        return min(covering, key=lambda member: member.parameters.count("S"))

    def _config_of(self, member: Member, type: FunctionType) -> Config:
        """It covers all formal results, and the `inout`s among its parameters."""
        parameters = tuple(i for i, letter in enumerate(member.parameters) if letter == "S")
        results = list(range(len(type.results)))
        inouts = [index for index, slot in enumerate(type.parameters) if slot.is_inout]
        for result, parameter in enumerate(inouts, len(type.results)):
            if parameter in parameters:
                results.append(result)
        return Config(parameters, tuple(results))

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DerivativeRequest, rewriter: PatternRewriter) -> None:
        origin = origin_of(self.state, op.original)
        method = origin.value.owner
        if not isinstance(method, Method):
            return
        b, goal, demand = self.builder_for(op, origin), op.goal, self.demand(op)
        type = function_type(method.result)
        member = self._choose_member(method, goal, b.anchor, demand)
        config = self._config_of(member, type)
        original = type.constrained(member.signature if isinstance(method, ClassMethodOp) else None)
        lookup = method.create(
            operands=method.operands,
            result_types=[derivative_type_in(b.anchor, original, goal.part, config, demand)],
            properties={**method.properties, "member": member},
        )
        self.state.reach(self.state.callees.referenced_by(lookup), demand)
        self.request_conversion(op, origin, Found(b.value(lookup), config, type), b, rewriter)


class RefuseOpaqueFunction(Lookup):
    """Comes after the other lookups: a function value that none of them knows has no derivative."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DerivativeRequest, rewriter: PatternRewriter) -> None:
        b = self.builder_for(op, origin_of(self.state, op.original))
        raise self.demand(op).error(
            b.anchor, "this function value is opaque: its type is not '@differentiable'"
        )
