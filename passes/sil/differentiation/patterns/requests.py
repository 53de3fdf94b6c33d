"""
The ops by which one pattern leaves work for another. None of them outlives the transform.

    %d = request.derivative %f              a derivative of what %f is made from is looked up;
    %d = request.conversion %found, %f      that is converted as %f was, a step at a time;
    %m = request.linear_map %map            a thunk for it converts the linear map in turn.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, cast

from xdsl.dialects.builtin import ArrayAttr, IntAttr, StringAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.pattern_rewriter import RewritePattern
from xdsl.utils.exceptions import VerifyException

from ad_dialect.functions import IndexSubset
from sil_dialect.ops.calls import CallInstruction
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import PRODUCES
from sil_dialect.types.attributes import TypeList
from sil_dialect.types.functions import FunctionType
from silad.passes.sil.differentiation.context.config import Config, Part
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.editing.builder import Generics, SILBuilder, function_type


class Goal(NamedTuple):
    """What a request asks for."""

    part: Part
    config: Config
    note: str = ""
    """Why, in the words of the note under an error."""
    generics: Generics = ()
    """The generic arguments of the call that is to use the derivative."""
    stand_in: str = ""
    """A copy of the function that the value is made from, to be differentiated in its place."""

    def as_properties(self) -> dict[str, Attribute]:
        return {
            "part": StringAttr(self.part),
            "wanted_indices": _indices(self.config),
            "note": StringAttr(self.note),
            "substitutions": TypeList(self.generics),
            "stand_in": StringAttr(self.stand_in),
        }


class Found(NamedTuple):
    """A JVP, a VJP or a linear map, which may cover more parameters and results than are wanted."""

    value: SSAValue
    """It is owned."""
    config: Config
    original: FunctionType
    """What `config` refers to: the original before any partial application."""
    symbol: str = ""
    """The name of the original, if it has one."""

    def as_properties(self) -> dict[str, Attribute]:
        return {
            "found_indices": _indices(self.config),
            "original_type": self.original,
            "symbol": StringAttr(self.symbol),
        }


@cache
def _indices(config: Config) -> ArrayAttr[IndexSubset]:
    return ArrayAttr([IndexSubset(config.parameters), IndexSubset(config.results)])


def _config(indices: ArrayAttr[IndexSubset]) -> Config:
    parameters, results = indices.data
    return Config(parameters.data, results.data)


class Request(IRDLOperation):
    part = prop_def(StringAttr)
    wanted_indices = prop_def(ArrayAttr[IndexSubset])
    note = prop_def(StringAttr)
    substitutions = prop_def(TypeList)
    stand_in = prop_def(StringAttr)
    traits = traits_def(PRODUCES)

    @property
    def goal(self) -> Goal:
        part = cast(Part, self.part.data)
        config, generics = _config(self.wanted_indices), self.substitutions.types
        return Goal(part, config, self.note.data, generics, self.stand_in.data)

    @property
    def target(self) -> FunctionType | None:
        """The type to arrive at. Without one, any derivative will do that `call` can call."""
        return function_type(self.results[0]) if self.results else None

    @property
    def call(self) -> CallInstruction:
        """A request without a result stands just before the call that it is for."""
        assert isinstance(self.next_op, CallInstruction)
        return self.next_op

    def verify_(self) -> None:
        if not self.results and not isinstance(self.next_op, CallInstruction):
            raise VerifyException("a request without a result must come just before a call")


@irdl_op_definition
class DerivativeRequest(Request):
    """Stands for an owned JVP or VJP of the function value `original`."""

    name = "request.derivative"
    original = operand_def(FunctionType)
    result = opt_result_def(FunctionType)

    def __init__(self, original: SSAValue, goal: Goal, target: FunctionType | None):
        super().__init__(
            operands=[original], properties=goal.as_properties(), result_types=[target]
        )


class _AdaptingRequest(Request):
    """Has found a function already, which does not have the wanted type yet."""

    function = operand_def(FunctionType)
    found_indices = prop_def(ArrayAttr[IndexSubset])
    original_type = prop_def(FunctionType)
    symbol = prop_def(StringAttr)

    @property
    def found(self) -> Found:
        config = _config(self.found_indices)
        return Found(self.function, config, self.original_type, self.symbol.data)

    @property
    def source(self) -> FunctionType:
        return function_type(self.function)

    @property
    def covers_more(self) -> bool:
        """Whether the function has parameters or results that are not wanted."""
        return self.found_indices != self.wanted_indices


@irdl_op_definition
class ConversionRequest(_AdaptingRequest):
    """Stands for the derivative `function` of the origin of `original`, converted as that was."""

    name = "request.conversion"
    original = operand_def(FunctionType)
    unbound = prop_def(IntAttr)
    """How many of the original's partial applications remain to be reapplied."""
    result = opt_result_def(FunctionType)

    def __init__(
        self,
        found: Found,
        original: SSAValue,
        goal: Goal,
        target: FunctionType | None,
        unbound: int = 0,
    ):
        super().__init__(
            operands=[original, found.value],
            properties=goal.as_properties() | found.as_properties() | {"unbound": IntAttr(unbound)},
            result_types=[target],
        )

    def continued(self, found: Found, unbound: int = 0) -> "ConversionRequest":
        """The request that remains once a step has given `found`."""
        request = ConversionRequest(found, self.original, self.goal, self.target, unbound)
        request.location = self.location
        return request

    def continued_with(self, function: SSAValue, unbound: int = 0) -> "ConversionRequest":
        return self.continued(self.found._replace(value=function), unbound)


@irdl_op_definition
class LinearMapRequest(_AdaptingRequest):
    """Stands for the differential or pullback `function`, as one of the result's type."""

    name = "request.linear_map"
    result = result_def(FunctionType)

    def __init__(self, found: Found, goal: Goal, target: FunctionType):
        super().__init__(
            operands=[found.value],
            properties=goal.as_properties() | found.as_properties(),
            result_types=[target],
        )


def function_around(op: Operation) -> FuncOp:
    function = op.parent_op()
    assert isinstance(function, FuncOp)
    return function


@dataclass
class TransformPattern(RewritePattern):
    """A step of the transform."""

    state: TransformState

    def builder(self, anchor: Operation) -> SILBuilder:
        return SILBuilder(anchor, self.state.types)

    def demand(self, request: Request) -> Demand:
        outer = self.state.demands[function_around(request)]
        return Demand(request.location, request.note.data, outer)
