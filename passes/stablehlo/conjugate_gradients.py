"""
Gives JAX's `cg` the derivative of the equation that it solves.

That of its iterations is another number: they end when the value has converged, which for a
symmetric right side or a good first guess is long before the derivative has.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.requests import JVPOp, VJPOp
from ad_dialect.tangents import StopGradientOp
from silad.mlir_dialects.stablehlo import elementwise as hlo
from silad.mlir_dialects.stablehlo.control import WhileOp
from silad.mlir_dialects.stablehlo.movement import BroadcastInDimOp
from silad.mlir_dialects.stablehlo.types import Kind, kind_of
from silad.passes.routines.library import Library, Routine, Site, Values
from silad.passes.stablehlo.other_solvers import refuse_other_solver
from silad.passes.stablehlo.provenance import (
    next_state,
    ops_between,
    recomputed,
    rerouting,
    source_of,
)


def _scaled(value: SSAValue, update: type[Operation]) -> tuple[SSAValue, SSAValue, SSAValue] | None:
    """The `u`, `s` and `v` of `u ± s v`, where `s` is a quotient."""
    factor = source_of(value, (update, 1), (hlo.MultiplyOp, 0))
    while narrower := source_of(factor, (BroadcastInDimOp, 0)):
        factor = narrower
    start = source_of(value, (update, 0))
    direction = source_of(value, (update, 1), (hlo.MultiplyOp, 1))
    if start and factor and direction and isinstance(factor.owner, hlo.DivideOp):
        return start, factor, direction
    return None


@dataclass(frozen=True)
class _Solver:
    """
    A loop that carries constants, of which the first is its tolerance, and then `x`, `r`, `r·z`,
    `p` and a count. Each vector may be several tensors.
    """

    loop: WhileOp
    constants: int
    right_side: Values
    bounds: Values
    """The squares of the relative and the absolute tolerance."""

    products: Values
    """`A p`, in the body."""

    preconditioned: Values
    """The next `z`, in the body."""

    def parts(self, state: Values) -> tuple[Values, Values, Values, SSAValue]:
        """The constants, `x`, `r` and `r·z`."""
        x, r = self.constants, self.constants + len(self.products)
        end = r + len(self.products)
        return state[:x], state[x:r], state[r:end], state[end]

    def directions(self, state: Values) -> Values:
        return state[-1 - len(self.products) : -1]


def _recognize(loop: WhileOp) -> _Solver | None:
    old, new = loop.body.block.args, next_state(loop)
    fixed = next((k for k, value in enumerate(old) if new[k] is not value), 0)
    count, rest = divmod(len(old) - fixed - 2, 3)
    if rest or count < 1 or not fixed:
        return None
    gamma = fixed + 2 * count
    right_side: list[SSAValue] = []
    products: list[SSAValue] = []
    preconditioned: list[SSAValue] = []
    for x in range(fixed, fixed + count):
        r, p = x + count, x + 2 * count + 1
        step, fall = _scaled(new[x], hlo.AddOp), _scaled(new[r], hlo.SubtractOp)
        turn, b = _scaled(new[p], hlo.AddOp), source_of(loop.inputs[r], (hlo.SubtractOp, 0))
        if not (step and fall and turn and b) or kind_of(b.type) != Kind.FLOAT:
            return None
        found = (step[0], step[2], fall[0], fall[1], turn[2])
        quotients = [source_of(s, (hlo.DivideOp, k)) for s, k in ((step[1], 0), (turn[1], 1))]
        if found != (old[x], old[p], old[r], step[1], old[p]) or quotients != [old[gamma]] * 2:
            return None
        right_side.append(b)
        products.append(fall[2])
        preconditioned.append(turn[0])
    relative = source_of(loop.inputs[0], (hlo.MaximumOp, 0), (hlo.MultiplyOp, 0))
    absolute = source_of(loop.inputs[0], (hlo.MaximumOp, 1))
    if relative is None or absolute is None:
        return None
    solver = _Solver(loop, fixed, right_side, [relative, absolute], products, preconditioned)
    constants, (_, _, residuals, size) = old[:fixed], solver.parts(new)
    pieces = (
        ops_between([*constants, *solver.directions(old)], products),
        ops_between([*constants, *residuals], [size, *preconditioned]),
        ops_between([relative, absolute, *right_side], loop.inputs[:1]),
        ops_between([], loop.inputs[-1:]),
    )
    return None if None in pieces else solver


def _each(emit: Emitter, kind: type[Operation], *vectors: Values) -> list[SSAValue]:
    return [emit.value(kind.create(operands=x, result_types=[x[0].type])) for x in zip(*vectors)]


class _Solution(Routine):
    """`(constants, bounds, b, x) -> x`, with the derivative of the `x` for which `A x = b`."""

    name = "cg_solution"

    def __init__(self, solver: _Solver) -> None:
        self._solver = solver
        self._count = len(solver.products)

    def body(self, site: Site, arguments: Values) -> Values:
        return arguments[-self._count :]

    def at(self, site: Site, system: Values, b: Values, x: Values) -> Values:
        """The system is the constants and the bounds."""
        return site.call(self, *system, *b, *_each(site.emit, StopGradientOp, x))

    def _product(self, site: Site, arguments: Values) -> Values:
        solver, old = self._solver, self._solver.loop.body.block.args
        given = dict(zip(solver.parts(old)[0], arguments))
        given.update(zip(solver.directions(old), arguments[-self._count :]))
        return recomputed(site.emit, solver.products, given)

    def _solve(self, site: Site, arguments: Values) -> Values:
        """The same loop, for another right side and from zero."""
        solver, emit, loop = self._solver, site.emit, self._solver.loop
        system, b = arguments[: -self._count], arguments[-self._count :]
        constants, bounds = system[: solver.constants], system[solver.constants :]
        outside = dict(zip([*solver.bounds, *solver.right_side], [*bounds, *b]))
        tolerance, count = recomputed(emit, [loop.inputs[0], loop.inputs[-1]], outside)
        fixed, _, r, gamma = solver.parts(next_state(loop))
        inside = dict(zip([*fixed, *r], [*constants, *b]))
        size, *p = recomputed(emit, [gamma, *solver.preconditioned], inside)
        again = loop.clone()
        zero = _each(emit, hlo.SubtractOp, b, b)
        again.operands = [tolerance, *constants[1:], *zero, *b, size, *p, count]
        return self.at(site, system, b, solver.parts(emit.insert(again).results)[1])

    def register(self, library: Library, function: func.FuncOp) -> None:
        types, n = function.function_type.inputs.data, self._count
        size, vector = len(types) - 2 * n, types[-n:]
        varied = [k for k in range(size) if kind_of(types[k]) in Kind.INEXACT]
        product = library.define(function, "product", types[:-n], self._product)
        solve = library.define(function, "solve", types[:-n], self._solve)

        def opened(site: Site, operands: Values) -> tuple[Values, Values, Values]:
            system, b, x = operands[:size], operands[size : size + n], operands[size + n :][:n]
            return system, self.at(site, system, b, x), operands[len(types) :]

        def solved(site: Site, system: Values, b: Values) -> Values:
            return site.emit.insert(func.CallOp(solve, [*system, *b], vector)).results

        def jvp(site: Site, operands: Values) -> Values:
            """`A dx = db - dA x`"""
            system, x, tangents = opened(site, operands)
            results = [*vector, *vector]
            change = JVPOp(
                product, [*system, *x], varied, range(n), results, tangents=tangents[:-n]
            )
            site.emit.insert(change)
            rest = _each(site.emit, hlo.SubtractOp, tangents[-n:], change.results[n:])
            return *x, *solved(site, system, rest)

        def vjp(site: Site, operands: Values) -> Values:
            system, x, seeds = opened(site, operands)
            by_b = solved(site, system, seeds)
            results = [*vector, *(types[k] for k in varied)]
            opposite = _each(site.emit, hlo.NegateOp, by_b)
            by_system = VJPOp(product, [*system, *x], varied, range(n), results, seeds=opposite)
            return *site.emit.insert(by_system).results[n:], *by_b

        wrt = [*varied, *range(size, size + n)]
        library.witness(
            function,
            wrt,
            range(n),
            jvp=library.define(function, "jvp", [*types, *(types[k] for k in wrt)], jvp),
            vjp=library.define(function, "vjp", [*types, *vector], vjp),
        )


def differentiate_solves_implicitly(module: ModuleOp, library: Library) -> None:
    # Inner loops come first, so that the copies of an outer one hold them as rewritten.
    for loop in [op for op in module.walk(region_first=True) if isinstance(op, WhileOp)]:
        if (solver := _recognize(loop)) is None:
            refuse_other_solver(loop, library)
            continue
        x = solver.parts(loop.results)[1]
        site = Site(library, Emitter.after(loop))
        system = [*solver.parts(loop.inputs)[0], *solver.bounds]
        with rerouting(x) as solution:
            solution += _Solution(solver).at(site, system, solver.right_side, x)
