"""Fills differentiability witnesses, and the derivatives and transposes of function bundles."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects.builtin import IntAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ad_dialect.diagnostics import combined, not_differentiable
from ad_dialect.errors import NotDifferentiableError
from ad_dialect.functions import (
    DifferentiabilityWitnessFunctionOp,
    DifferentiableFunctionOp,
    LinearFunctionOp,
)
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.autodiff import derivative_type_at
from sil_dialect.ops.control import CondFailOp
from sil_dialect.ops.lifetimes import BeginBorrowOp, DestroyValueOp, EndBorrowOp
from sil_dialect.ops.literals import IntegerLiteralOp
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp
from sil_dialect.ops.traits import OwnershipKind
from sil_dialect.ownership.kinds import Kinds
from sil_dialect.types import INT1, VOID, MetatypeType
from sil_dialect.types.functions import Slot
from sil_dialect.types.values import type_of
from silad.passes.sil.cursor import InsertionCursor
from silad.passes.sil.definite_init import resolve_initialization
from silad.passes.sil.differentiation.builder import FunctionFrame, SILBuilder, function_type
from silad.passes.sil.differentiation.derivatives import derive
from silad.passes.sil.differentiation.folding import fold_extracts_in
from silad.passes.sil.differentiation.references import References
from silad.passes.sil.differentiation.session import Demand, TransformState
from silad.passes.sil.differentiation.steps import PARTS, Config, Part
from silad.passes.sil.differentiation.transposes import (
    derive_from_other,
    mend_pullback,
    transpose_of,
)
from silad.passes.sil.differentiation.witnesses import (
    config_of,
    derivative_function_type,
    witness_for,
)
from silad.passes.sil.lifetimes import after_last_uses


@dataclass
class CompleteBundle(RewritePattern):
    """Gives a `differentiable_function` its derivatives, or a `linear_function` its transpose."""

    session: TransformState
    function: FuncOp
    request: Demand

    def __post_init__(self) -> None:
        self._kinds = Kinds(self.function)

    def _lend(self, op: DifferentiableFunctionOp | LinearFunctionOp, b: SILBuilder) -> None:
        """With new derivatives the bundle is owned, where its users expect a borrowed one."""
        users = [use.operation for use in op.result.uses]
        for user in users:
            values = (*user.results, *(a for block in user.successors for a in block.args))
            lent = (value for value in values if self._kinds[value] is OwnershipKind.GUARANTEED)
            users += [use.operation for value in lent for use in value.uses]
        op.operands[0] = b.copy(op.original)
        assert op.next_op is not None
        borrow = InsertionCursor(op.next_op).add(BeginBorrowOp(op.result))
        op.result.replace_uses_with_if(borrow.result, lambda use: use.operation is not borrow)
        for place in after_last_uses(borrow, users):
            place.add(EndBorrowOp(borrow.result))
            place.add(DestroyValueOp(op.result))

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: DifferentiableFunctionOp | LinearFunctionOp, rewriter: PatternRewriter
    ) -> None:
        if len(op.operands) > 1:
            return
        b, parameters = SILBuilder(op, self.session.types), op.parameter_indices.data
        if isinstance(op, LinearFunctionOp):
            request = Demand(op.location, "when making this function linear", self.request)
            type = derivative_type_at(op, function_type(op.original), "transpose", parameters, (0,))
            parts = [transpose_of(self.session, b, op.original, parameters, type, request)]
        else:
            request = Demand(op.location, "when making this function differentiable", self.request)
            config = Config(parameters, op.result_indices.data)
            references = References(self.session, self.function)
            parts = [references.exact(b, op.original, config, part, request) for part in PARTS]
        op.operands = [op.original, *parts]
        if self._kinds[op.original] is OwnershipKind.GUARANTEED and not b.types.is_trivial(
            type_of(op.result)
        ):
            self._lend(op, b)
        rewriter.notify_op_modified(op)


class _Transform:
    def __init__(self, module: ModuleOp, fold_extracts: bool):
        self.session = TransformState(module)
        self.fold_extracts = fold_extracts
        self._visited: set[FuncOp] = set()
        self._generated: set[FuncOp] = set()
        self._refused: set[DifferentiabilityWitnessOp] = set()

    def run(self) -> None:
        session = self.session
        try:
            while session.unfilled or session.unvisited:
                if session.unfilled:
                    self._fill(*session.unfilled.popleft())
                else:
                    self._visit(*session.unvisited.popleft())
            if session.errors:
                raise combined(session.errors)
        except BaseException:
            session.roll_back()
            raise

    def _visit(self, function: FuncOp, request: Demand) -> None:
        if function in self._visited:
            return
        self._visited.add(function)
        session, ops = self.session, list(function.body.walk())
        bundles = [op for op in ops if isinstance(op, DifferentiableFunctionOp | LinearFunctionOp)]
        if incomplete := [op for op in bundles if len(op.operands) == 1]:
            resolve_initialization(function)
            session.will_change(function)
            pattern = CompleteBundle(session, function, request)
            for op in incomplete:
                try:
                    if not function.has_ownership:
                        raise request.error(op, "bundles are completed only in [ossa] functions")
                    pattern.match_and_rewrite(op, PatternRewriter(op))
                except NotDifferentiableError as error:
                    session.errors.append(error)
            if self.fold_extracts and not session.errors:
                fold_extracts_in(function, session.types)
        for op in ops:
            session.unvisited += [
                (f, request) for f in session.effects.referenced_by(op) if f not in self._visited
            ]
            if isinstance(op, DifferentiabilityWitnessFunctionOp):
                config = Config(op.parameter_indices.data, op.result_indices.data)
                known = session.witnesses[op.original.string_value()]
                for witness in (w for w in known if config_of(w) == config):
                    session.need(witness, ("jvp",) if op.part.data == "jvp" else ("vjp",), request)

    def _fill(self, witness: DifferentiabilityWitnessOp, part: Part, request: Demand) -> None:
        session, name = self.session, witness.original.string_value()
        if witness.is_declaration or witness in self._refused:
            return
        original, readable = session.functions[name], readable_name(name)
        request = Demand(original.location, f"when differentiating '{readable}'", request)
        references = zip(PARTS, (witness.jvp, witness.vjp))
        present = {part: session.functions[r.string_value()] for part, r in references if r}
        registered = [function for function in present.values() if function not in self._generated]
        session.unvisited += [(function, request) for function in registered]
        if part in present:
            mend_pullback(session, present[part], original.function_type, config_of(witness))
            return
        count = len(session.errors)
        try:
            self._generated.add(function := self._create(witness, original, part, request))
            if registered:
                self._transpose(witness, function, registered[0], part, request)
            elif original.is_declaration:
                raise request.error(witness, f"'{readable}' has no body to differentiate")
            else:
                derive(session, witness, function, part, request)
        except NotDifferentiableError as error:
            session.errors.append(error)
        if len(session.errors) > count:
            self._refused.add(witness)

    def _create(
        self, witness: DifferentiabilityWitnessOp, original: FuncOp, part: Part, request: Demand
    ) -> FuncOp:
        session, linkage = self.session, witness.linkage.data
        parameters, results = config_of(witness)
        indices = original.function_type, parameters, results, witness.signature
        name = session.mangler.derivative(part, original.sym_name.data, *indices)
        is_serialized = "serialized" in original.flags and witness not in session.created
        flags = ["serialized"] * is_serialized + ["ossa"]
        type = derivative_function_type(session, witness, part, request)
        function = session.create(name, type, linkage, flags, original.location)
        session.set_property(witness, part, SymbolRefAttr(function.sym_name))
        return function

    def _transpose(
        self,
        witness: DifferentiabilityWitnessOp,
        function: FuncOp,
        other: FuncOp,
        part: Part,
        request: Demand,
    ) -> None:
        """The body would not do: the registered derivative may mean something else."""
        session, name = self.session, witness.original.string_value()
        type = session.functions[name].function_type
        try:
            derive_from_other(session, function, other, type, config_of(witness), part, request)
        except NotDifferentiableError:
            if part == "vjp":
                raise
            for block in list(function.region.blocks):
                function.region.detach_block(block).drop_all_references()
            b = FunctionFrame(function, session.types).entry
            message = f"'{readable_name(name)}' has no JVP: its pullback is not known to be linear"
            b.add(
                CondFailOp(
                    b.value(IntegerLiteralOp(type=INT1, value=IntAttr(-1))),
                    message=StringAttr(message),
                )
            )


def differentiate_sil(module: ModuleOp, fold_extracts: bool = True) -> None:
    """All errors are raised as one, and then the module is as it was."""
    transform = _Transform(module, fold_extracts)
    session, root = transform.session, Demand(module.location, "")
    for witnesses in session.witnesses.values():
        for witness in witnesses:
            session.need(witness, PARTS, root)
    session.unvisited += [(function, root) for function in session.functions.values()]
    transform.run()


@contextmanager
def differentiated_entry(
    module: ModuleOp, symbol: str, arguments: Sequence[int] | None, parts: Sequence[Part] = PARTS
) -> Generator[None]:
    """
    Within the context, all that one function reaches is differentiated. Unless `arguments` is
    empty, the function has a witness for them. They count the parameters that are not metatypes;
    None is all that have a tangent.
    """
    transform = _Transform(module, fold_extracts=True)
    session, root = transform.session, Demand(module.location, "")
    function = session.functions[symbol]
    session.unvisited.append((function, root))
    if arguments is None or arguments:
        config = _entry_config(session, function, arguments)
        witness = witness_for(session, function, config, function, root)
        session.need(witness, parts, root)
    transform.run()
    try:
        yield
    finally:
        session.roll_back()


def _entry_config(
    session: TransformState, function: FuncOp, arguments: Sequence[int] | None
) -> Config:
    type, name = session.types.body_type(function.function_type), function.sym_name.data

    def has_tangent(slot: Slot) -> bool:
        return session.types.tangent_type(slot.type) not in (None, VOID)

    slots = dict(enumerate(type.parameters))
    passed = [index for index, slot in slots.items() if not isinstance(slot.type, MetatypeType)]
    if any(not -len(passed) <= argument < len(passed) for argument in arguments or ()):
        raise not_differentiable(function, f"'{readable_name(name)}' has {len(passed)} parameters")
    parameters = {passed[argument] for argument in arguments or ()}
    parameters |= {
        index
        for index, slot in slots.items()
        if has_tangent(slot) and (slot.is_inout or arguments is None)
    }
    results = tuple(i for i, slot in enumerate(type.semantic_results) if has_tangent(slot))
    if not results or not parameters:
        problem = f"has no {'parameter' if results else 'result'} that is Differentiable"
        raise not_differentiable(function, f"'{readable_name(name)}' {problem}")
    return Config(tuple(sorted(parameters)), results)
