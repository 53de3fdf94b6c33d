"""`ad.with_slope` for a formula with loops, which would stay in code that only wants the value."""

from collections.abc import Callable

from xdsl.dialects import func
from xdsl.ir import SSAValue

from ad_dialect.requests import JVPOp, VJPOp
from ad_dialect.tangents import StopGradientOp
from silad.mlir_dialects.stablehlo.types import Kind, kind_of
from silad.passes.routines.library import Library, Routine, Site, Values

Formula = Callable[[Site, Values], SSAValue]


class SlopeOf(Routine):
    """`(arguments, value) -> value`, with the derivatives of a formula of the arguments."""

    name = "with_slope"

    def __init__(self, formula: Formula) -> None:
        self._formula = formula

    def given_to(self, site: Site, value: SSAValue, arguments: Values) -> SSAValue:
        return site.call(self, *arguments, site.emit.value(StopGradientOp(value)))[0]

    def body(self, site: Site, arguments: Values) -> Values:
        return arguments[-1:]

    def register(self, library: Library, function: func.FuncOp) -> None:
        *inputs, result = types = function.function_type.inputs.data
        count, wrt = len(inputs), [k for k, t in enumerate(inputs) if kind_of(t) in Kind.INEXACT]
        slopes = [inputs[k] for k in wrt]
        formula = library.define(function, "formula", inputs, lambda at, x: [self._formula(at, x)])

        def jvp(site: Site, operands: Values) -> Values:
            arguments, tangents = operands[:count], operands[count + 1 :]
            request = JVPOp(formula, arguments, wrt, [0], [result, result], tangents=tangents)
            value = self.given_to(site, operands[count], arguments)
            return value, site.emit.insert(request).results[1]

        def vjp(site: Site, operands: Values) -> Values:
            results = [result, *slopes]
            request = VJPOp(formula, operands[:count], wrt, [0], results, seeds=operands[-1:])
            return site.emit.insert(request).results[1:]

        library.witness(
            function,
            wrt,
            [0],
            jvp=library.define(function, "jvp", [*types, *slopes], jvp),
            vjp=library.define(function, "vjp", [*types, result], vjp),
        )
