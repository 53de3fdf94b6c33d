"""
Ops that ask for a derivative of a `func.func`, and the op that registers one.

`wrt` lists the parameters that vary and `of` the results that matter, in increasing order. How a
derivative crosses the call depends on the type:

- A number, vector or tensor has a tangent or adjoint of the same type, passed by value.
- A memref has a shadow memref of the same type. Forward, it holds the tangents of the contents
  before and after the call. In reverse it holds the adjoints of the final contents (usually zeros)
  before the pullback, and of the initial contents after it.
- An `!rt.ref` has no operand of its own: its shadow is `rt.shadow` on the request's tape, as are
  those of all the objects it leads to.

`distinct` promises that no two memref arguments overlap.
"""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import (
    I64,
    DenseArrayBase,
    FlatSymbolRefAttrConstr,
    IndexType,
    IntegerAttr,
    SymbolRefAttr,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    var_operand_def,
    var_result_def,
)
from xdsl.utils.exceptions import VerifyException

from ad_dialect.tape import TapeType

OPAQUE = "ad.opaque"
"""On a function whose body must not be differentiated: a unit attribute, or the reason."""

DISPLAY_NAME = "ad.display_name"
"""A string attribute on a function: what diagnostics call it."""

CHECKPOINT = "ad.checkpoint"
"""
On a loop, or on a function whose derivative is asked for: in reverse mode, the loops and recursions
that run under it keep checkpoints in place of their tape. A unit attribute, or the bytes of tape
between two checkpoints.
"""

IN_DIFFERENTIAL = "ad.in_differential"
"""A unit attribute on an `ad.jvp` that is the body of a differential, and so may never run."""

INDEPENDENT = "ad.independent"
"""A unit attribute on an `scf.for` whose iterations share only sums, so may run in any order."""

LINEAR = "ad.linear"
"""A unit attribute on a request that must be refused unless the function is linear."""

NO_JVP = "ad.no_jvp"
"""On a witness whose pullback could not be transposed: the error for a call in forward mode."""

ON_MANIFOLD = "ad.on_manifold"
"""A unit attribute on a witness that knows only the directions in which an argument may move."""

OFF_MANIFOLD = "ad.off_manifold"
"""A unit attribute on a witness. A derivative that passes through it uses none `ON_MANIFOLD`."""

UNINSPECTED = "ad.uninspected"
"""A unit attribute on a request whose derivative is only returned, or differentiated again."""

MAY_SPECULATE = "ad.may_speculate"
"""A unit attribute on a module whose derivative may be made cheaper at the risk of a NaN."""

SPECULATIVE = "ad.speculative"
"""A unit attribute on a module that took that risk: a NaN from it calls for the guarded code."""

_INDICES = DenseArrayBase.constr(i64)
_CONFIGURATION = "`wrt` $wrt `of` $of"
_ARGUMENTS = "$callee `(` $arguments `)`"
_TYPES = "attr-dict `:` `(` type($arguments) `)` `->` `(` type($outputs) `)`"
_DISTINCT = "(`distinct` $distinct^)?"


def _group(keyword: str) -> str:
    return f"(`{keyword}` `(` ${keyword}^ `:` type(${keyword}) `)`)?"


def _flag(on: bool) -> UnitAttr | None:
    return UnitAttr() if on else None


def _configuration(
    callee: str, wrt: Sequence[int], of: Sequence[int]
) -> Mapping[str, Attribute | None]:
    return {
        "callee": SymbolRefAttr(callee),
        "wrt": DenseArrayBase.from_list(i64, wrt),
        "of": DenseArrayBase.from_list(i64, of),
    }


class ConfiguredOp(IRDLOperation):
    """An op about the derivative of some results of a function by some of its parameters."""

    callee = prop_def(FlatSymbolRefAttrConstr)
    wrt = prop_def(_INDICES)
    of = prop_def(_INDICES)

    @property
    def function_name(self) -> str:
        return self.callee.string_value()

    @property
    def parameter_indices(self) -> tuple[int, ...]:
        return self.wrt.get_values()

    @property
    def result_indices(self) -> tuple[int, ...]:
        return self.of.get_values()

    def verify_(self) -> None:
        for indices in (self.parameter_indices, self.result_indices):
            if any(a >= b for a, b in zip((-1, *indices), indices)):
                raise VerifyException("indices must not be negative, and must increase")


class RequestOp(ConfiguredOp):
    """A call of a derivative, which the `differentiation` pass generates."""

    outputs = var_result_def()


@irdl_op_definition
class GradientOp(RequestOp):
    """
    The value of a function with one floating-point result, then its gradient by each parameter in
    `wrt`. That of a memref is a new buffer. The function works on copies of the memrefs it writes.
    """

    name = "ad.gradient"
    arguments = var_operand_def()
    of = prop_def(_INDICES, default_value=DenseArrayBase.from_list(i64, [0]))
    assembly_format = f"{_ARGUMENTS} `wrt` $wrt (`of` $of^)? {_TYPES}"

    def __init__(
        self,
        callee: str,
        arguments: Sequence[SSAValue],
        wrt: Sequence[int],
        result_types: Sequence[Attribute],
    ):
        super().__init__(
            operands=[arguments],
            result_types=[result_types],
            properties=_configuration(callee, wrt, [0]),
        )


@irdl_op_definition
class JVPOp(RequestOp):
    """
    Forward mode. Takes a tangent or shadow for each parameter in `wrt`, and gives all results, then
    a tangent or shadow for each in `of`. With a `width`, one primal sweep carries that many
    directions: the tangents, the tapes and the results' tangents repeat, direction by direction.
    """

    name = "ad.jvp"
    arguments = var_operand_def()
    tangents = var_operand_def()
    tapes = var_operand_def(TapeType)
    width = prop_def(IntegerAttr[I64], default_value=IntegerAttr(1, i64))
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        f"{_ARGUMENTS} {_CONFIGURATION} (`width` $width^)? {_group('tangents')}"
        f" (`on` $tapes^)? {_TYPES}"
    )

    def __init__(
        self,
        callee: str,
        arguments: Sequence[SSAValue],
        wrt: Sequence[int],
        of: Sequence[int],
        result_types: Sequence[Attribute],
        *,
        tangents: Sequence[SSAValue] = (),
        tapes: Sequence[SSAValue] = (),
        width: int = 1,
    ):
        super().__init__(
            operands=[arguments, tangents, tapes],
            result_types=[result_types],
            properties={**_configuration(callee, wrt, of), "width": IntegerAttr(width, i64)},
        )


@irdl_op_definition
class VJPOp(RequestOp):
    """
    Reverse mode, both sweeps at once. Takes a shadow for each memref in `wrt` and a seed for each
    result in `of`, none of which is a reference. Gives all results, then an adjoint for each
    parameter in `wrt` that is passed by value. The tape, if given, is a fresh one.
    """

    name = "ad.vjp"
    arguments = var_operand_def()
    shadows = var_operand_def()
    seeds = var_operand_def()
    tape = opt_operand_def(TapeType)
    distinct = opt_prop_def(UnitAttr)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        f"{_DISTINCT} {_ARGUMENTS} {_CONFIGURATION} {_group('shadows')} {_group('seeds')}"
        f" (`on` $tape^)? {_TYPES}"
    )

    def __init__(
        self,
        callee: str,
        arguments: Sequence[SSAValue],
        wrt: Sequence[int],
        of: Sequence[int],
        result_types: Sequence[Attribute],
        *,
        seeds: Sequence[SSAValue],
        shadows: Sequence[SSAValue] = (),
        tape: SSAValue | None = None,
        distinct: bool = False,
    ):
        super().__init__(
            operands=[arguments, shadows, seeds, tape],
            result_types=[result_types],
            properties={**_configuration(callee, wrt, of), "distinct": _flag(distinct)},
        )


@irdl_op_definition
class ForwardOp(RequestOp):
    """
    The first sweep of reverse mode. Takes a shadow for each memref in `wrt`. Gives all results, a
    shadow (which the tape owns) for each memref in `of`, and the position of a record on the tape.
    The pullback reads no argument or result again, so they may change or die.
    """

    name = "ad.forward"
    arguments = var_operand_def()
    shadows = var_operand_def()
    tape = operand_def(TapeType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = f"{_ARGUMENTS} {_CONFIGURATION} {_group('shadows')} `on` $tape {_TYPES}"

    def __init__(
        self,
        callee: str,
        arguments: Sequence[SSAValue],
        wrt: Sequence[int],
        of: Sequence[int],
        result_types: Sequence[Attribute],
        *,
        tape: SSAValue,
        shadows: Sequence[SSAValue] = (),
    ):
        super().__init__(
            operands=[arguments, shadows, tape],
            result_types=[result_types],
            properties=_configuration(callee, wrt, of),
        )


@irdl_op_definition
class PullbackOp(RequestOp):
    """
    The second sweep of reverse mode, for the record of an `ad.forward` of the same function and
    indices. Takes a seed for each result in `of`, and gives an adjoint for each parameter in `wrt`,
    that is passed by value. It may run any number of times. Before each, the caller resets the
    shadows of the memref arguments, runs `rt.clear_shadows`, and adds seeds to the shadows of the
    results.
    """

    name = "ad.pullback"
    record = operand_def(IndexType)
    seeds = var_operand_def()
    tape = operand_def(TapeType)
    assembly_format = (
        f"$callee `(` $record `)` {_CONFIGURATION} {_group('seeds')} `on` $tape attr-dict"
        " `:` `(` type($outputs) `)`"
    )

    def __init__(
        self,
        callee: str,
        record: SSAValue,
        wrt: Sequence[int],
        of: Sequence[int],
        result_types: Sequence[Attribute],
        *,
        tape: SSAValue,
        seeds: Sequence[SSAValue] = (),
    ):
        super().__init__(
            operands=[record, seeds, tape],
            result_types=[result_types],
            properties=_configuration(callee, wrt, of),
        )


@irdl_op_definition
class WitnessOp(ConfiguredOp):
    """
    Registers derivatives of a function, with or without a body. They serve every call whose varied
    arguments are all in `wrt` and whose useful results are all in `of`.

    - `jvp`: `(arguments, tangents) -> (results, their tangents)`, as `ad.jvp`.
    - `vjp`: `(arguments, seeds) -> adjoints`, run in the reverse sweep on the saved arguments.
    - `forward` and `pullback`: `(arguments) -> (results, residuals)` and
      `(residuals, seeds) -> adjoints`. An object among the residuals is kept by the tape.
    - `transpose`: for a function linear in `wrt`, `(other arguments, seeds) -> adjoints`.

    A memref in `wrt` has its shadow among the tangents, or before the seeds; the pullback adds to
    it. A derivative that takes an `!ad.tape` before all else is given the tape, for `rt.shadow`.
    Objects that it returns as results must be new. A witness that names no derivative asks the
    `differentiation` pass to generate `jvp` and `vjp`, and is marked `generated`.
    """

    name = "ad.witness"
    jvp = opt_prop_def(FlatSymbolRefAttrConstr)
    vjp = opt_prop_def(FlatSymbolRefAttrConstr)
    forward = opt_prop_def(FlatSymbolRefAttrConstr)
    pullback = opt_prop_def(FlatSymbolRefAttrConstr)
    transpose = opt_prop_def(FlatSymbolRefAttrConstr)
    generated = opt_prop_def(UnitAttr)
    assembly_format = (
        f"(`generated` $generated^)? $callee {_CONFIGURATION} (`jvp` $jvp^)? (`vjp` $vjp^)?"
        " (`forward` $forward^)? (`pullback` $pullback^)? (`transpose` $transpose^)? attr-dict"
    )

    def __init__(self, callee: str, wrt: Sequence[int], of: Sequence[int], **derivatives: str):
        named = {kind: SymbolRefAttr(symbol) for kind, symbol in derivatives.items()}
        super().__init__(properties={**_configuration(callee, wrt, of), **named})

    @property
    def derivatives(self) -> list[str]:
        symbols = (self.jvp, self.vjp, self.forward, self.pullback, self.transpose)
        return [symbol.string_value() for symbol in symbols if symbol is not None]

    def verify_(self) -> None:
        super().verify_()
        if (self.forward is None) != (self.pullback is None):
            raise VerifyException("`forward` and `pullback` go together")


OPS = (ForwardOp, GradientOp, JVPOp, PullbackOp, VJPOp, WitnessOp)
