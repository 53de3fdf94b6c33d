"""From a function value to its JVP or VJP, converted as the value was."""

from dataclasses import replace

from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ad_dialect.functions import DifferentiabilityWitnessFunctionOp, DifferentiableFunctionExtractOp
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops import calls, casts, lifetimes
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.self_order import moves_self
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import pointee
from sil_dialect.typesystem.derivatives import derivative_type
from silad.passes.sil.cursor import start_of
from silad.passes.sil.differentiation.builder import (
    FunctionFrame,
    Generics,
    SILBuilder,
    function_type,
)
from silad.passes.sil.differentiation.currying import bundle_returned_closure
from silad.passes.sil.differentiation.methods import Method, derivative_members, sole_getter
from silad.passes.sil.differentiation.session import Demand, TransformState
from silad.passes.sil.differentiation.steps import Config, Part
from silad.passes.sil.differentiation.thunks import SILDerivative, Thunks, same_conventions
from silad.passes.sil.differentiation.witnesses import (
    config_of,
    derivative_function_type,
    unmet_requirements,
    witness_for,
)
from silad.passes.sil.lifetimes import after_last_uses

_CONVERSIONS = (
    casts.FunctionConversion,
    lifetimes.BeginBorrowOp,
    lifetimes.CopyValueOp,
    lifetimes.MarkDependenceOp,
    lifetimes.MoveValueOp,
)


def _unconverted(value: SSAValue) -> SSAValue:
    while isinstance(value.owner, casts.ConvertFunctionOp):
        value = value.owner.operand
    return value


def _is_bundle(value: SSAValue) -> bool:
    return function_type(value).bundle_kind() == "differentiable"


class References:
    """For the function values of one function."""

    def __init__(self, session: TransformState, function: FuncOp):
        self.session, self.types, self.function = session, session.types, function
        self.signature = function.function_type.signature
        self.thunks = Thunks(session, function)

    def _is_reabstraction(self, op: calls.PartialApplyOp) -> bool:
        reference = op.callee.owner
        name = reference.callee.string_value() if isinstance(reference, FunctionRefOp) else ""
        callee = self.session.functions.get(name)
        if callee is None or moves_self(op):
            return False
        return "reabstraction_thunk" in callee.flags and len(op.arguments) == 1

    def origin(self, value: SSAValue) -> tuple[SSAValue, list[calls.PartialApplyOp]]:
        """What the function value is made from, and the partial applications, innermost first."""
        applications: list[calls.PartialApplyOp] = []
        while not _is_bundle(value):
            op = value.owner
            if isinstance(op, calls.PartialApplyOp) and self._is_reabstraction(op):
                value = op.arguments[0]
            elif isinstance(op, calls.PartialApplyOp):
                applications.insert(0, op)
                value = op.callee
            elif isinstance(op, _CONVERSIONS) or (
                isinstance(op, DifferentiableFunctionExtractOp) and op.part.data == "original"
            ):
                value = op.operands[0]
            else:
                break
        return value, applications

    # The derivative of what a value is made from

    def _of_bundle(
        self, b: SILBuilder, bundle: SSAValue, wanted: Config, part: Part, request: Demand
    ) -> SILDerivative:
        type = function_type(bundle)
        config = Config(*type.bundle_indices())
        if not config.covers(wanted):
            raise request.error(b.anchor, "cannot differentiate by a '@noDerivative' parameter")
        borrowed = b.value(lifetimes.BeginBorrowOp(bundle))
        part_type = derivative_type(self.types, type.unbundled(), part, *config, self.signature)
        value = b.copy(b.value(DifferentiableFunctionExtractOp(borrowed, part, part_type)))
        b.add(lifetimes.EndBorrowOp(borrowed))
        return SILDerivative(value, config, type)

    def _of_function(
        self,
        b: SILBuilder,
        name: str,
        generics: Generics,
        wanted: Config,
        part: Part,
        request: Demand,
    ) -> SILDerivative:
        if (function := self.session.functions.get(name)) is None:
            raise request.error(b.anchor, f"'{readable_name(name)}' is not declared")
        type = function.function_type
        witness = witness_for(self.session, function, wanted, b.anchor, request)
        self.session.need(witness, (part,), request)
        what = f"the derivative of '{readable_name(name)}'"
        is_inlinable = "serialized" in self.function.flags and "thunk" not in self.function.flags
        if is_inlinable and not witness.linkage.data.startswith(("public", "package", "shared")):
            raise request.error(
                b.anchor, f"{what} is not public, so an inlinable function cannot use it"
            )
        if unmet := unmet_requirements(
            self.types, witness, type.signature, generics, self.signature
        ):
            listed = ", ".join(
                f"{r.subject.spelling} {r.relation} {r.constraint.spelling}" for r in unmet
            )
            raise request.error(b.anchor, f"{what} has requirements that are not met: {listed}")
        config, result = (
            config_of(witness),
            derivative_function_type(self.session, witness, part, request),
        )
        reference = DifferentiabilityWitnessFunctionOp(
            part, name, type, *config, result, witness.signature, witness.kind.data
        )
        return SILDerivative(b.value(reference), config, type, name)

    def _of_method(
        self, b: SILBuilder, op: Method, wanted: Config, part: Part, request: Demand
    ) -> SILDerivative:
        type, member = function_type(op.result), op.member
        declared = derivative_members(self.session, op, part)
        what = "protocol requirement" if isinstance(op, calls.WitnessMethodOp) else "class method"
        what = f"the {what} '{member.owner}.{member.identifier}'"
        if not declared:
            raise request.error(b.anchor, f"{what} is not marked '@differentiable'")
        covering = [m for m in declared if all(m.parameters[i] == "S" for i in wanted.parameters)]
        if not covering:
            raise request.error(b.anchor, f"{what} is '@differentiable' only by other parameters")
        chosen = min(covering, key=lambda m: m.parameters.count("S"))
        parameters = tuple(i for i, letter in enumerate(chosen.parameters) if letter == "S")
        inouts = [i in parameters for i, slot in enumerate(type.parameters) if slot.is_inout]
        results = tuple(i for i, kept in enumerate([True] * len(type.results) + inouts) if kept)
        config = Config(parameters, results)
        derivative = op.create(
            operands=op.operands,
            result_types=[
                self._type(
                    b,
                    type.constrained(
                        chosen.signature if isinstance(op, calls.ClassMethodOp) else None
                    ),
                    config,
                    part,
                    request,
                )
            ],
            properties={**op.properties, "member": chosen},
        )
        self.session.unvisited += [
            (f, request) for f in self.session.effects.referenced_by(derivative)
        ]
        return SILDerivative(b.value(derivative), config, type)

    def _type(
        self, b: SILBuilder, original: FunctionType, config: Config, part: Part, request: Demand
    ) -> FunctionType:
        try:
            return derivative_type(self.types, original, part, *config, self.signature)
        except VerifyException as error:
            raise request.error(b.anchor, str(error)) from None

    def _of_origin(
        self,
        b: SILBuilder,
        origin: SSAValue,
        generics: Generics,
        wanted: Config,
        part: Part,
        request: Demand,
    ) -> SILDerivative:
        op = origin.owner
        if _is_bundle(origin):
            return self._of_bundle(b, origin, wanted, part, request)
        if isinstance(op, FunctionRefOp):
            return self._of_function(b, op.callee.string_value(), generics, wanted, part, request)
        if isinstance(op, calls.ClassMethodOp) and (getter := sole_getter(self.session, op)):
            return self._of_function(b, getter, generics, wanted, part, request)
        if isinstance(op, Method):
            return self._of_method(b, op, wanted, part, request)
        raise request.error(
            b.anchor, "this function value is opaque: its type is not '@differentiable'"
        )

    # Conversions

    def _reapply(self, function: SSAValue, original: calls.PartialApplyOp) -> SSAValue:
        """Binds copies of the original's captures, just before that consumes them."""
        b = SILBuilder(original, self.types)
        captures: list[SSAValue] = []
        temporaries: list[SSAValue] = []
        for value, slot in zip(original.arguments, original.passed_slots(original.callee_type)):
            if slot.is_indirect and not slot.is_inout:
                temporaries.append(copy := b.allocate(pointee(value)))
                b.copy_into(value, copy)
                captures.append(copy)
            else:
                captures.append(value if slot.is_inout else b.copy(value))
        closure = b.bind(
            function,
            captures,
            original.generic_arguments if function_type(function).signature else (),
        )
        b.deallocate(temporaries)
        return closure

    def _carry(self, value: SSAValue, b: SILBuilder) -> SSAValue:
        """An owned copy here of a value that was made further up, maybe outside a loop."""
        if self.types.is_trivial(function_type(value)):
            return value
        copy = b.add(lifetimes.CopyValueOp(value))
        assert isinstance(value.owner, Operation)
        for place in after_last_uses(value.owner, [copy]):
            place.add(lifetimes.DestroyValueOp(value))
        return copy.result

    def _find(
        self,
        b: SILBuilder,
        value: SSAValue,
        generics: Generics,
        wanted: Config,
        part: Part,
        request: Demand,
    ) -> SILDerivative:
        origin, applications = self.origin(value)
        if returned := bundle_returned_closure(self.session, origin, wanted, request):
            origin, value = self.origin(returned)[0], returned
        generics = applications[0].generic_arguments if applications else generics
        if origin is value or not function_type(origin).is_thick:
            first = SILBuilder(applications[0], self.types) if applications else b
        else:
            # A bundle is alive where it is defined, but need not be any longer here.
            first = _after(origin, b)
        found = self._of_origin(first, origin, generics, wanted, part, request)
        derivative = found.value
        for application in applications:
            here = SILBuilder(application, self.types)
            derivative = self._reapply(self._carry(derivative, here), application)
        made_here = first is b and not applications
        return found._replace(value=derivative if made_here else self._carry(derivative, b))

    def _thicken(
        self, b: SILBuilder, found: SILDerivative, generics: Generics = ()
    ) -> SILDerivative:
        type = function_type(found.value)
        if type.is_thick:
            return found
        if type.signature or type.representation != "thin":
            return found._replace(value=b.bind(found.value, (), generics if type.signature else ()))
        thick = replace(type, representation="callee_guaranteed")
        return found._replace(value=b.value(casts.ThinToThickFunctionOp(found.value, type=thick)))

    def _adapt(
        self,
        b: SILBuilder,
        found: SILDerivative,
        wanted: Config,
        part: Part,
        target: FunctionType,
        request: Demand,
    ) -> SSAValue:
        source = function_type(found.value)
        if (len(source.parameters), len(source.results)) != (
            len(target.parameters),
            len(target.results),
        ):
            raise request.error(
                b.anchor, "cannot reabstract a derivative that takes or gives a tuple"
            )
        if source.error or target.error:
            if (
                found.config != wanted
                or not same_conventions(self.types, source, target)
                or not (source.error and target.error)
            ):
                raise request.error(
                    b.anchor, "cannot convert the derivative of a function that throws"
                )
        return self.thunks.derivative(b, found, wanted, part, target)

    def callable(
        self,
        b: SILBuilder,
        call: calls.CallInstruction,
        wanted: Config,
        part: Part,
        request: Demand,
    ) -> SILDerivative:
        """A derivative that takes the call's arguments. It may cover more than is wanted."""
        found = self._find(b, call.callee, call.generic_arguments, wanted, part, request)
        type = function_type(found.value)
        if same_conventions(self.types, replace(type, results=type.results[:-1]), call.callee_type):
            return found
        called = replace(
            call.instantiated_type(self.types), representation="callee_guaranteed", noescape=False
        )
        target = self._type(b, called, wanted, part, request)
        value = self._adapt(
            b, self._thicken(b, found, call.generic_arguments), wanted, part, target, request
        )
        return SILDerivative(value, wanted, called)

    def exact(
        self, b: SILBuilder, value: SSAValue, wanted: Config, part: Part, request: Demand
    ) -> SSAValue:
        """An owned derivative of just the type that belongs in a bundle with `value`."""
        target = self._type(b, function_type(value), wanted, part, request)
        found = self._find(b, value, (), wanted, part, request)
        if found.config != wanted and isinstance(
            _unconverted(value).owner, casts.ThinToThickFunctionOp
        ):
            # Nothing destroys a bundle of functions that have no context, so it must get none.
            plain = replace(self.types.instantiate(target), representation="thin")
            thunk = self._thin_thunk(b, value, wanted, part, plain, request)
            return b.convert(self._thicken(b, found._replace(value=thunk)).value, target)
        if not target.is_thick:
            if found.config == wanted:
                return found.value
            return self._thin_thunk(b, value, wanted, part, target, request)
        derivative = self._adapt(b, self._thicken(b, found), wanted, part, target, request)
        if function_type(derivative).noescape == target.noescape:
            return derivative
        borrowed = casts.ConvertEscapeToNoescapeOp(
            derivative, type=target, flags=["not_guaranteed"]
        )
        b.add(borrowed)
        b.destroy(derivative)
        return borrowed.result

    def _thin_thunk(
        self,
        b: SILBuilder,
        value: SSAValue,
        wanted: Config,
        part: Part,
        target: FunctionType,
        request: Demand,
    ) -> SSAValue:
        """A function without a context cannot capture the derivative, so its thunk looks it up."""
        origin = self.origin(value)[0].owner
        if (
            not isinstance(origin, FunctionRefOp)
            or target.error
            or not (target.signature or target.is_concrete)
        ):
            raise request.error(b.anchor, "cannot make a subset parameters thunk for this function")
        original = self.session.functions[name := origin.callee.string_value()]
        actual = config_of(witness_for(self.session, original, wanted, b.anchor, request))
        indices = original.function_type, actual.parameters, actual.results, wanted.parameters
        name = self.session.mangler.subset_thunk(
            part, name, *indices, replace(target, signature=None), target.signature
        )
        thunk = self.session.create(
            name, target, "shared", ["transparent", "thunk", "ossa"], b.anchor.location
        )
        inner, frame = References(self.session, thunk), FunctionFrame(thunk, self.types)
        generics = target.signature.parameters if target.signature else ()
        found = inner._of_function(
            frame.entry, origin.callee.string_value(), generics, wanted, part, request
        )
        inner.thunks.fill(frame, found.value, frame.inputs, found, wanted, part, generics)
        return b.reference(thunk)


def _after(value: SSAValue, b: SILBuilder) -> SILBuilder:
    owner = value.owner
    anchor = owner.next_op if isinstance(owner, Operation) else start_of(owner).anchor
    assert anchor is not None
    return SILBuilder(anchor, b.types)
