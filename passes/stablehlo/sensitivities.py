"""
Integrates an ordinary differential equation in steps that are short enough for its derivatives.

Beside the solution goes its change along one irregular direction of the start and the parameters,
and a step must meet the tolerance for both. The choice of the steps has no derivative.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, nan, prod, sin

from xdsl.dialects import func
from xdsl.dialects.builtin import f64, i64
from xdsl.ir import SSAValue

from ad_dialect.requests import JVPOp
from silad.mlir_dialects.stablehlo import elementwise as hlo
from silad.mlir_dialects.stablehlo.indexing import DynamicSliceOp, DynamicUpdateSliceOp
from silad.mlir_dialects.stablehlo.movement import ReshapeOp
from silad.mlir_dialects.stablehlo.types import Kind, element, kind_of
from silad.passes.routines.library import Site, Values
from silad.passes.stablehlo.building import Tensor, integers, while_below

# The method of Dormand and Prince. Its last stage is at the next solution.
_STAGES = (
    (1 / 5,),
    (3 / 40, 9 / 40),
    (44 / 45, -56 / 15, 32 / 9),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    (35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
)
_ERROR = (71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40)

_SHORTEST_STEP = 1e-15
"""As a share of the time between two outputs. If it fails, the derivatives are NaN."""


def runge_kutta_step(rate: str, site: Site, arguments: Values) -> Values:
    """`(parameters, y, t, h) -> (next y, its error)`, for a rate of `(parameters, y, t)`."""
    *parameters, y, t, h = (Tensor(site.emit, value) for value in arguments)
    rates: list[Tensor] = []

    def add_rate(y: Tensor, t: Tensor) -> None:
        call = func.CallOp(rate, [x.value for x in (*parameters, y, t)], [y.value.type])
        rates.append(Tensor(site.emit, site.emit.value(call)))

    def change(weights: Sequence[float]) -> Tensor:
        first, *others = (k * weight for k, weight in zip(rates, weights) if weight)
        return sum(others, first) * h

    add_rate(stage := y, t)
    for weights in _STAGES:
        add_rate(stage := y + change(weights), t + h * sum(weights))
    return stage.value, change(_ERROR).value


def _irregular(model: Tensor, seed: int) -> Tensor:
    numbers = [sin(seed + 1 + k * k) for k in range(prod(model.shape))]
    return model.like(Tensor.constant(model.emit, numbers, model.shape))


def _finite(x: Tensor, otherwise: Tensor | float) -> Tensor:
    return x.where(abs(x) < inf, otherwise)


@dataclass(frozen=True)
class Integrator:
    step: str
    """The function that `runge_kutta_step` made."""

    parameters: Sequence[Tensor]
    relative_tolerance: Tensor
    absolute_tolerance: Tensor
    longest_step: Tensor

    def _excess(self, before: Tensor, after: Tensor, error: Tensor) -> Tensor:
        size = abs(before).apply(hlo.MaximumOp, abs(after))
        return abs(error) / (size * self.relative_tolerance + self.absolute_tolerance)

    def _trial(self, y: Tensor, v: Tensor, t: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
        """The next `v`, and the error as a share of what is allowed."""
        emit = y.emit
        given = [x.at(emit) for x in (*self.parameters, y, t, h)]
        given = [x.frozen() if kind_of(x.value.type) in Kind.INEXACT else x for x in given]
        varied = [k for k, x in enumerate(given[:-2]) if kind_of(x.value.type) in Kind.INEXACT]
        tangents = [*(_irregular(given[k], k + 1).value for k in varied[:-1]), v.value]
        values, types = [x.value for x in given], [y.value.type] * 4
        request = emit.insert(JVPOp(self.step, values, varied, [0, 1], types, tangents=tangents))
        next_y, y_error, next_v, v_error = (Tensor(emit, x) for x in request.results)
        # A slope may be infinite by something that nobody asks about.
        of_v = _finite(self._excess(v, next_v, v_error), 0).largest()
        of_y = _finite(self._excess(given[-3], next_y, y_error), inf).largest()
        return _finite(next_v, _irregular(v, 0)), of_y.apply(hlo.MaximumOp, of_v)

    def _across(self, start: Tensor, span: Tensor, *state: Tensor) -> list[Tensor]:
        """The state is `y`, its change `v`, and the length of the next step."""
        length = span.frozen().largest()

        def attempt(done: Tensor, y: Tensor, v: Tensor, h: Tensor) -> list[Tensor]:
            emit, rest = done.emit, done.like(1) - done
            is_inside = h / length < rest
            share, whole = (h / length).where(is_inside, rest), span.at(emit)
            t = whole * done + start
            next_v, excess = self._trial(y, v, t, whole * share)
            is_good, is_stuck = excess < 1, share < _SHORTEST_STEP
            taken = share.where(is_good, share.like(nan).where(is_stuck, 0))
            arguments = [x.value for x in (*self.parameters, y, t, whole * taken)]
            next_y = emit.value(func.CallOp(self.step, arguments, [y.value.type] * 2))
            factor = (excess.apply(hlo.PowerOp, -0.2) * 0.9).apply(hlo.MaximumOp, 0.2)
            next_h = share * length * factor.apply(hlo.MinimumOp, 10)
            # A step that was cut short at an output says nothing against a longer one.
            next_h = next_h.where(is_inside, h.where(is_good, next_h))
            return [
                done + taken,
                Tensor(emit, next_y),
                next_v.where(is_good, v),
                next_h.apply(hlo.MinimumOp, self.longest_step),
            ]

        return while_below(1, attempt, Tensor.constant(span.emit, [0]), *state)[1:]

    def solution(self, start: Tensor, times: Tensor, first_step: Tensor) -> SSAValue:
        """At all times but the first. Their axis is the last of `times`, and the last but one."""
        *batch, size = start.shape
        count, zero = times.shape[-1] - 1, Tensor.constant(start.emit, [0]).converted(i64)
        corner = [zero] * len(batch)

        def time(k: Tensor) -> Tensor:
            one = (*batch, 1)
            part = times.at(k.emit).make(
                DynamicSliceOp, *corner, k, sizes=one, slice_sizes=integers(one)
            )
            return part.make(ReshapeOp, sizes=batch)

        def interval(k: Tensor, rows: Tensor, *state: Tensor) -> list[Tensor]:
            y, v, h = self._across(time(k), time(k + 1) - time(k), *state)
            row = y.make(ReshapeOp, sizes=(*batch, 1, size))
            return [k + 1, rows.make(DynamicUpdateSliceOp, row, *corner, k, zero), y, v, h]

        blank = zero.converted(element(start.value)).spread((*batch, count, size), ())
        state = start, _irregular(start, 0), first_step.converted(f64)
        return while_below(count, interval, zero, blank, *state)[1].value
