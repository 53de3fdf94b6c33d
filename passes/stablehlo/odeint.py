"""
Gives JAX's `odeint` the derivative of the equation that it solves.

Its steps are chosen for the value alone. Near an equilibrium they grow until the method is
unstable, and their derivative is then any number at all.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, TensorType
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.requests import OPAQUE
from silad.mlir_dialects.stablehlo import elementwise as hlo
from silad.mlir_dialects.stablehlo.movement import ConcatenateOp
from silad.mlir_dialects.stablehlo.types import element, shape
from silad.passes.routines.library import Library, Site, Values
from silad.passes.stablehlo.building import Tensor
from silad.passes.stablehlo.provenance import Step, ops_between, plain, recomputed, source_of
from silad.passes.stablehlo.sensitivities import Integrator, runge_kutta_step
from silad.passes.stablehlo.slopes import SlopeOf

_FUNCTION = re.compile(r"_odeint_wrapper(_\d+)*")

_NOT_FOUND = (
    "the equation of this odeint cannot be told from its steps, as under a vmap over its times "
    "alone; map with lax.map instead"
)


@dataclass(frozen=True)
class _Problem:
    """
    JAX chooses its first step from the rate after a trial step `h`, as
    `‖(f(y + h f(y, t), t + h) - f(y, t)) / (atol + |y| rtol)‖ / h`. That holds the whole problem.
    """

    trial_y: hlo.AddOp
    trial_t: SSAValue | None
    trial_rate: SSAValue
    relative_tolerance: SSAValue
    absolute_tolerance: SSAValue
    first_step: func.CallOp
    """It clips the step to its bounds."""

    times: SSAValue
    parameters: Values
    solution: ConcatenateOp


def _problems(function: func.FuncOp) -> Iterator[_Problem]:
    ops, arguments = list(function.body.block.ops), function.body.block.args
    for op in ops:
        if not isinstance(op, hlo.DivideOp) or not (scaled := source_of(op.lhs, (func.CallOp, 0))):
            continue
        h, scale = plain(op.rhs), plain(source_of(scaled, (hlo.DivideOp, 1)))

        def first_on_h(*steps: Step, h: SSAValue | None = h) -> Operation | None:
            return next((x for x in ops if x.results and _leads_to(x.results[0], steps, h)), None)

        rate = source_of(scaled, (hlo.DivideOp, 0), (hlo.SubtractOp, 0))
        relative = plain(source_of(scale, (hlo.AddOp, 1), (hlo.MultiplyOp, 1)))
        absolute = plain(source_of(scale, (hlo.AddOp, 0)))
        y, t = first_on_h((hlo.AddOp, 1), (hlo.MultiplyOp, 0)), first_on_h((hlo.AddOp, 1))
        clip = first_on_h((func.CallOp, 0), (hlo.MinimumOp, 0), (hlo.MultiplyOp, 1))
        if not (rate and relative and absolute and isinstance(y, hlo.AddOp)):
            continue
        joins = [x for x in ops if isinstance(x, ConcatenateOp) and len(x.inputs) == 2]
        joins = [x for x in joins if plain(x.inputs[0]) is plain(y.lhs)]
        # The leaves of the start come first, then the times, and then the parameters.
        used = {y.lhs, *(x for op in ops_between(arguments, [y.lhs]) or () for x in op.operands)}
        others = [argument for argument in arguments if argument not in used]
        if joins and others and isinstance(clip, func.CallOp):
            time, (times, *parameters) = t.results[0] if t else None, others
            yield _Problem(y, time, rate, relative, absolute, clip, times, parameters, joins[-1])


def _leads_to(value: SSAValue, steps: tuple[Step, ...], goal: SSAValue | None) -> bool:
    return plain(source_of(value, *steps)) is goal


def _is_laid_out_as_expected(problem: _Problem) -> bool:
    """The axes of any `vmap` come first."""
    *batch, size = shape(problem.trial_y.result)
    *times_batch, count = shape(problem.times)
    state = [problem.trial_y.result, *filter(None, [problem.trial_t])]
    return (
        count > 1
        and size > 0
        and times_batch in ([], batch)
        and [*shape(problem.first_step.results[0])] == batch
        and [*shape(problem.solution.result)] == [*batch, count, size]
        and problem.solution.dimension.value.data == len(batch)
        and problem.trial_rate.type == problem.trial_y.result.type
        and ops_between([*problem.parameters, *state], [problem.trial_rate]) is not None
    )


def _rate(problem: _Problem, site: Site, arguments: Values) -> Values:
    given = dict(zip([*problem.parameters, problem.trial_y.result], arguments))
    if problem.trial_t:
        time = Tensor(site.emit, arguments[-1]).converted(element(problem.trial_t))
        given[problem.trial_t] = time.value
    return recomputed(site.emit, [problem.trial_rate], given)


def _integrated(problem: _Problem, function: func.FuncOp, site: Site, given: Values) -> SSAValue:
    start, times, *others = (Tensor(site.emit, value) for value in given)
    parameters, controls = others[: len(problem.parameters)], others[len(problem.parameters) :]
    relative, absolute, first_step, *bounds = (x.frozen().largest() for x in controls)
    batch = start.shape[:-1]
    if times.shape[:-1] != batch:
        times = times.spread((*batch, times.shape[-1]), [len(batch)])
    a_time = TensorType(element(problem.times), batch)
    types = [*(x.type for x in problem.parameters), start.value.type, a_time]
    rate = site.library.define(function, "rate", types, partial(_rate, problem))
    step = site.library.define(function, "step", [*types, a_time], partial(runge_kutta_step, rate))
    longest = reduce(lambda a, b: a.apply(hlo.MaximumOp, b), bounds)
    integrator = Integrator(step, parameters, relative, absolute, longest)
    return integrator.solution(start, times, first_step)


def _integrate_again(problem: _Problem, function: func.FuncOp, library: Library) -> None:
    given = [
        *(problem.trial_y.lhs, problem.times, *problem.parameters),
        *(problem.relative_tolerance, problem.absolute_tolerance),
        *(*problem.first_step.results, *problem.first_step.arguments[1:]),
    ]
    site, rows = Site(library, Emitter.before(problem.solution)), problem.solution.inputs[1]
    slope = SlopeOf(partial(_integrated, problem, function))
    problem.solution.operands[1] = slope.given_to(site, rows, given)


def resolve_sensitivities(module: ModuleOp, library: Library) -> None:
    """Before inlining, which loses the names of JAX's functions."""
    for function in list(module.ops):
        if not isinstance(function, func.FuncOp) or len(function.body.blocks) != 1:
            continue
        if _FUNCTION.fullmatch(function.sym_name.data):
            if problem := next(filter(_is_laid_out_as_expected, _problems(function)), None):
                _integrate_again(problem, function, library)
            else:
                function.attributes[OPAQUE] = StringAttr(_NOT_FOUND)
