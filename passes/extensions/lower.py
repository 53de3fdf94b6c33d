"""The `ad-lower-extensions` pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, ModuleOp
from xdsl.ir import Attribute, Operation, ParametrizedAttribute, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, Expr, Value, ssa
from silad.passes.autodiff.engine.interfaces import OpRule, Rules
from silad.passes.expansions.table import Expansion, Replacement, expand_all
from silad.passes.extensions.blame import blaming
from silad.passes.extensions.registry import EXTENSIONS, is_built_in

_LONGEST_CHAIN = 100
"""Of ops that each come from lowering the one before."""


def _lowered_type(attribute: Attribute) -> Attribute:
    """The attribute with each type in it lowered. It is the same object if none is."""
    if isa(attribute, ArrayAttr):
        items = [_lowered_type(item) for item in attribute]
        return attribute if _are_same(items, attribute.data) else ArrayAttr(items)
    if lower := EXTENSIONS.type_lowerings.get(type(attribute)):
        lowered = lower(attribute)
        return attribute if lowered == attribute else _lowered_type(lowered)
    if isinstance(attribute, ParametrizedAttribute):
        parameters = [_lowered_type(parameter) for parameter in attribute.parameters]
        if not _are_same(parameters, attribute.parameters):
            return attribute.new(parameters)
    return attribute


def _are_same(new: Sequence[Attribute], old: Sequence[Attribute]) -> bool:
    return all(one is other for one, other in zip(new, old))


def _defined_values(op: Operation) -> list[SSAValue]:
    blocks = (block for region in op.regions for block in region.blocks)
    return [*op.results, *(argument for block in blocks for argument in block.args)]


def _has_own_types(op: Operation) -> bool:
    types = (value.type for value in (*op.operands, *_defined_values(op)))
    with blaming(op, f"the lowering of a type in '{op.name}'"):
        return any(_lowered_type(each) is not each for each in (*types, *op.properties.values()))


def is_extension(op: Operation) -> bool:
    """Whether the pass may have work to do on this op."""
    if type(op) in EXTENSIONS.kinds:
        return True
    return bool(EXTENSIONS.type_lowerings) and _has_own_types(op)


def _lower_types(op: Operation) -> None:
    """Of the op itself, and not of those in its regions."""
    with blaming(op, f"the lowering of a type in '{op.name}'"):
        for value in _defined_values(op):
            if (lowered := _lowered_type(value.type)) is not value.type:
                Rewriter.replace_value_with_new_type(value, lowered)
        for attributes in (op.properties, op.attributes):
            attributes.update({name: _lowered_type(each) for name, each in attributes.items()})


class _Lowering:
    def __init__(self, keep_rules: bool) -> None:
        self._keep_rules = keep_rules
        self._rules = Rules()
        self._chain_lengths: dict[Operation, int] = {}

    def find(self, op: Operation) -> Expansion | None:
        return self._lower if type(op) in EXTENSIONS.kinds else None

    def _lower(self, op: Operation, emit: Emitter) -> Replacement:
        chain_length = self._chain_lengths.get(op, 0) + 1
        if chain_length > _LONGEST_CHAIN:
            raise compile_error(op, f"the lowering of '{op.name}' leads back to it without end")
        previous = op.prev_op
        with blaming(op, f"the lowering of '{op.name}'"):
            values = self._restate(op, emit)
        if values is None:
            return None
        emitted = op.prev_op
        while emitted is not None and emitted is not previous:
            for inner in emitted.walk():
                self._chain_lengths[inner] = chain_length
                if not self._keep_rules:
                    _lower_types(inner)
            emitted = emitted.prev_op
        _check_results(op, values)
        return values

    def _restate(self, op: Operation, emit: Emitter) -> Replacement:
        lower = EXTENSIONS.op_lowerings.get(type(op))
        if self._keep_rules:
            if (values := self._expand(op, emit)) is not None:
                return values
            if lower is None or self._must_wait(op):
                return None
        if lower is not None:
            # An op without results may return nothing.
            return lower(op, emit) or ()
        values = self._expand(op, emit)
        if values is None and not is_built_in(type(op)):
            reason = f"'{op.name}' has no lowering; give it one with silad.rules.op_lowering"
            raise compile_error(op, reason)
        return values

    def _expand(self, op: Operation, emit: Emitter) -> Replacement:
        # A built-in op has a meaning of its own, which a rule changes in derivatives only.
        return None if is_built_in(type(op)) else self._rules.of(op).expand(op, emit)

    def _must_wait(self, op: Operation) -> bool:
        """Whether differentiation has to see the op as it is."""
        if op.has_trait(IsTerminator):
            return type(op.parent_op()) in EXTENSIONS.kinds
        has_rule = type(self._rules.of(op)) is not OpRule
        return has_rule or _has_own_types(op)


def _check_results(op: Operation, values: Sequence[Value]) -> None:
    are_values = isinstance(cast(object, values), Sequence) and all(
        isinstance(cast(object, value), SSAValue | Expr) for value in values
    )
    if not are_values:
        reason = f"the lowering of '{op.name}' must give a list with a value for each result"
        raise compile_error(op, reason)
    given = [ssa(value).type for value in values]
    if given != list(op.result_types):
        found, expected = (", ".join(map(str, types)) for types in (given, op.result_types))
        reason = f"the lowering of '{op.name}' gives ({found}) for results of type ({expected})"
        raise compile_error(op, reason)


@dataclass(frozen=True)
class LowerExtensionsPass(ModulePass):
    """
    Lowers the ops and types of other packages, as they have said through `silad.rules`: first each
    type, and then each op by its lowering, or else by the `expand` of its rule.
    """

    name = "ad-lower-extensions"

    keep_rules: bool = False
    """
    For use before `differentiation`: leaves the types, and the ops whose rule does not expand them.
    An op without a rule is lowered, and so gets the derivative of its lowering.
    """

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if EXTENSIONS.type_lowerings and not self.keep_rules:
            for inner in op.walk():
                _lower_types(inner)
        expand_all(op, _Lowering(self.keep_rules).find)
