"""The alias analysis for buffers, with what a module's calls and requests say of parameters."""

from collections.abc import Iterator, Sequence
from itertools import product

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import tape
from ad_dialect.requests import PullbackOp, RequestOp
from silad.passes.analysis.aliasing import Aliases, function_of, parameter_index
from silad.passes.analysis.call_graph import CallGraph, is_public
from silad.passes.analysis.channels import returns
from silad.passes.analysis.views import is_buffer

_Pair = tuple[SSAValue, SSAValue]


def function_called_by(op: Operation | Block) -> str | None:
    """The function to whose parameters a call or a request passes its first operands."""
    if isinstance(op, func.CallOp):
        return op.callee.string_value()
    if isinstance(op, RequestOp) and not isinstance(op, PullbackOp):
        return op.function_name
    return None


class ModuleAliases(Aliases):
    """Two parameters may be the same only if some caller may pass the same buffer for both."""

    def __init__(self, module: ModuleOp, *, from_outside: bool = False):
        """With `from_outside`, the callers of public functions and of witnesses count too."""
        super().__init__()
        self._graph = CallGraph(module)
        self._from_outside = from_outside
        self._returning_new: dict[str, bool] = {}
        self._meet_at_a_call: dict[_Pair, bool] = {}

    def is_new(self, origin: SSAValue) -> bool:
        # A derivative reads from its tape the buffers that the function kept apart.
        return isinstance(origin.owner, tape.ReadOp) or super().is_new(origin)

    def _step_back(self, value: SSAValue) -> tuple[Sequence[SSAValue], bool]:
        if isinstance(value.owner, tape.ReadOp):
            return (), True
        return super()._step_back(value)

    def _returns_new(self, op: Operation | Block) -> bool:
        name = op.function_name if isinstance(op, RequestOp) else function_called_by(op)
        if name is None or name not in self._graph.functions:
            return False
        if name not in self._returning_new:
            self._returning_new[name] = _returns_new_or_given(self._graph.functions[name])
        return self._returning_new[name]

    def may_be_same(self, a: SSAValue, b: SSAValue) -> bool:
        """Follows each pair of parameters out through the callers."""
        # Each pair of buffers, and the pair of parameters that it is passed for.
        pending: list[tuple[_Pair, _Pair | None]] = [((a, b), None)]
        passed_for: dict[_Pair, _Pair | None] = {}
        while pending:
            buffers, parameters = pending.pop()
            undecided = self._left_to_callers(*buffers)
            if undecided is None:
                while parameters is not None:
                    self._meet_at_a_call[parameters] = True
                    parameters = passed_for[parameters]
                return True
            for pair in undecided:
                if pair not in passed_for and pair not in self._meet_at_a_call:
                    passed_for[pair] = parameters
                    pending += ((arguments, pair) for arguments in self._at_callers(pair))
        self._meet_at_a_call.update(dict.fromkeys(passed_for, False))
        return False

    def _left_to_callers(self, a: SSAValue, b: SSAValue) -> list[_Pair] | None:
        """The pairs of origins that only callers can tell apart, or `None` if two may meet."""
        left, right = self.origins(a), self.origins(b)
        if left is None or right is None:
            return None
        undecided: list[_Pair] = []
        for pair in product(left, right):
            if not _depends_on_callers(pair):
                if not self._are_apart(*pair):
                    return None
            elif self._meet_at_a_call.get(pair) or self._may_meet_from_outside(pair):
                return None
            else:
                undecided.append(pair)
        return undecided

    def _may_meet_from_outside(self, pair: _Pair) -> bool:
        function, other = map(function_of, pair)
        if not self._from_outside or function is None or function is not other:
            return False
        is_exposed = is_public(function) or function.sym_name.data in self._graph.witnesses
        return is_exposed and not self._are_apart(*pair)

    def _at_callers(self, pair: _Pair) -> Iterator[_Pair]:
        first, second = pair
        function = function_of(first) or function_of(second)
        assert function is not None
        for user in self._graph.users(function):
            is_call = function_called_by(user) == function.sym_name.data
            if is_call and len(user.operands) >= len(function.args):
                yield _as_passed(first, user), _as_passed(second, user)


def _returns_new_or_given(function: func.FuncOp) -> bool:
    if function.is_declaration:
        return False
    aliases = Aliases()
    results = (value for end in returns(function) for value in end.operands)
    return all(map(aliases.is_new_or_given, filter(is_buffer, results)))


def _depends_on_callers(pair: _Pair) -> bool:
    """Whether these are two parameters, or a parameter and a global."""
    first, second = pair
    parameters = sum(function_of(origin) is not None for origin in pair)
    has_global = any(isinstance(origin.owner, memref.GetGlobalOp) for origin in pair)
    return (parameters == 2 and first is not second) or (parameters == 1 and has_global)


def _as_passed(origin: SSAValue, call: Operation) -> SSAValue:
    """The argument for a parameter. A global is the same in the caller."""
    index = parameter_index(origin)
    return origin if index is None else call.operands[index]
