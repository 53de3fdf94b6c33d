"""The `ad-lower-extensions` pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.traits import IsTerminator

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, Expr, Value, ssa
from silad.passes.autodiff.engine.interfaces import OpRule, Rules
from silad.passes.expansions.table import Expansion, Replacement, expand_all
from silad.passes.extensions.blame import blaming
from silad.passes.extensions.registry import EXTENSIONS, is_built_in
from silad.passes.extensions.type_lowering import has_types_to_lower, lower_types

_LONGEST_CHAIN = 100
"""Of ops that each come from lowering the one before."""


def is_extension(op: Operation) -> bool:
    """Whether the pass may have work to do on this op."""
    if type(op) in EXTENSIONS.kinds:
        return True
    return bool(EXTENSIONS.type_lowerings) and has_types_to_lower(op)


def _apply_lowering(op: Operation, emit: Emitter) -> Sequence[Value]:
    with blaming(op, f"the lowering of '{op.name}'"):
        # An op without results may return nothing.
        values = EXTENSIONS.op_lowerings[type(op)](op, emit) or ()
    _check_results(op, values)
    return values


class ByLowering(OpRule[Operation]):
    """The rule of an op that has only a lowering: its derivative is that of the lowering."""

    def expand(self, op: Operation, emit: Emitter) -> Sequence[SSAValue] | None:
        if op.has_trait(IsTerminator):
            # It goes when the op around it has gone.
            if type(op.parent_op()) in EXTENSIONS.kinds:
                return None
        elif has_types_to_lower(op):
            # The lowering counts on lowered types, and the ops around it still have the old ones.
            return None
        return [ssa(value) for value in _apply_lowering(op, emit)]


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
                    lower_types(inner)
            emitted = emitted.prev_op
        _check_results(op, values)
        return values

    def _restate(self, op: Operation, emit: Emitter) -> Replacement:
        if self._keep_rules:
            return self._expand(op, emit)
        if type(op) in EXTENSIONS.op_lowerings:
            return _apply_lowering(op, emit)
        values = self._expand(op, emit)
        if values is None and not is_built_in(type(op)):
            reason = f"'{op.name}' has no lowering; give it one with silad.rules.op_lowering"
            raise compile_error(op, reason)
        return values

    def _expand(self, op: Operation, emit: Emitter) -> Replacement:
        rule = self._rules.of(op)
        # A built-in op has a meaning of its own, which a rule changes in derivatives only.
        if is_built_in(type(op)) and not isinstance(rule, ByLowering):
            return None
        return rule.expand(op, emit)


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

    check_bounds: bool = False
    """Whether the accesses that a lowering emits are checked, as by `ad-check-bounds`."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if EXTENSIONS.type_lowerings and not self.keep_rules:
            for inner in op.walk():
                lower_types(inner)
        old_ops = frozenset(op.walk()) if self.check_bounds else None
        expand_all(op, _Lowering(self.keep_rules).find)
        if old_ops is not None:
            from silad.passes.memory.check_bounds import check_bounds

            check_bounds(op, trusted=old_ops)
