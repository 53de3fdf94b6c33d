"""The derivatives that requests ask for, each made once."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import compile_error, not_differentiable
from ad_dialect.requests import LINEAR, GradientOp, JVPOp, PullbackOp, RequestOp, VJPOp
from silad.passes.analysis.symbols import Symbols
from silad.passes.autodiff.derive.forward_mode import derive_jvp
from silad.passes.autodiff.derive.program import Configuration, Derivation
from silad.passes.autodiff.derive.reverse_mode import derive_split, derive_vjp
from silad.passes.autodiff.derive.shared_arguments import (
    Pair,
    pairs_to_keep_apart,
    refuse_views_of_one_buffer,
)


@dataclass(frozen=True)
class Derivative:
    function: func.FuncOp
    written: frozenset[int]
    """The memref parameters of the original that it may write."""
    program: Derivation

    def apart(self, op: RequestOp) -> list[Pair]:
        """The buffers of a request that must not overlap. Refuses those that plainly may."""
        pairs = list(pairs_to_keep_apart(op, self.program, self.written))
        for pair in pairs:
            refuse_views_of_one_buffer(op, pair)
        return pairs


class _Form(NamedTuple):
    """Which functions are made for a configuration."""

    kind: Literal["jvp", "vjp", "split"]
    """A split derivative is a forward sweep and a pullback."""
    takes_tape: bool
    width: int = 1


def _form_of(op: RequestOp) -> _Form:
    match op:
        case JVPOp():
            return _Form("jvp", takes_tape=bool(op.tapes), width=op.width.value.data)
        case VJPOp():
            return _Form("vjp", takes_tape=op.tape is not None)
        case GradientOp():
            return _Form("vjp", takes_tape=False)
        case _:
            return _Form("split", takes_tape=True)


def _configuration_of(op: RequestOp) -> Configuration:
    return Configuration(
        op.function_name,
        op.parameter_indices,
        op.result_indices,
        distinct=isinstance(op, VJPOp) and op.distinct is not None,
        linear=LINEAR in op.attributes,
    )


def _check_form(op: RequestOp, program: Derivation, form: _Form) -> None:
    type, chosen = program.original.function_type, program.configuration
    results = [type.outputs.data[index] for index in chosen.of]
    parameters = [type.inputs.data[index] for index in chosen.wrt]
    if form.kind == "vjp" and any(map(program.rules.reference, results)):
        raise not_differentiable(op, "a result in memory needs `ad.forward` and `ad.pullback`")
    if rt.ref in (*results, *parameters) and not form.takes_tape:
        raise compile_error(op, "the shadows of objects are on a tape, and this has none")


class Derivatives:
    def __init__(self, symbols: Symbols):
        self._symbols = symbols
        self._known: dict[tuple[Configuration, _Form], list[Derivative]] = {}

    def of(self, op: RequestOp) -> Derivative:
        key = _configuration_of(op), _form_of(op)
        if key not in self._known:
            self._known[key] = self._derive(op, *key)
        derivative, *pullback = self._known[key]
        return pullback[0] if isinstance(op, PullbackOp) else derivative

    def _derive(self, op: RequestOp, chosen: Configuration, form: _Form) -> list[Derivative]:
        program = Derivation(self._symbols, chosen, op, reverse=form.kind != "jvp")
        written = frozenset(
            index
            for index, parameter in enumerate(program.parameters)
            if isinstance(parameter.type, MemRefType) and program.writes(parameter)
        )
        _check_form(op, program, form)
        match form.kind:
            case "jvp":
                functions = [derive_jvp(program, form.width, form.takes_tape)]
            case "vjp":
                functions = [derive_vjp(program, form.takes_tape)]
            case "split":
                functions = derive_split(program)
        return [Derivative(function, written, program) for function in functions]
