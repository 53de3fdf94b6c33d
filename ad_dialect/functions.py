"""Function values that carry their derivatives or their transpose with them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import singledispatch
from typing import ClassVar, Literal, cast

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Data, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import OpTrait, Pure
from xdsl.utils.exceptions import VerifyException

from ad_dialect.diagnostics import compile_error

Derivative = Literal["jvp", "vjp", "transpose"]

FOR_BUNDLES = "ad.for_bundles"
"""A unit attribute on a SIL witness that serves function values, and replaces no body."""


@irdl_attr_definition
class IndexSubset(Data[tuple[int, ...]]):
    """Which parameters or results are differentiated, in ascending order."""

    name = "ad.indices"

    @staticmethod
    def of(indices: Iterable[int]) -> "IndexSubset":
        return IndexSubset(tuple(sorted(set(indices))))

    def __iter__(self) -> Iterator[int]:
        return iter(self.data)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[int, ...]:
        return tuple(
            parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_integer)
        )

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{', '.join(map(str, self.data))}>")

    def verify(self) -> None:
        if any(a >= b for a, b in zip((-1, *self.data), self.data)):
            raise VerifyException("indices must ascend from zero or more")


class DifferentiableType(ABC):
    """A function type that can be bundled with its derivatives."""

    @abstractmethod
    def bundle_kind(self) -> str | None:
        """ "differentiable", "linear", or None for a plain function."""

    @abstractmethod
    def bundle_indices(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The parameters and the results for which a bundle has derivatives."""

    @abstractmethod
    def index_limits(self) -> tuple[int, int]:
        """How many parameters and results there are to choose from."""

    @abstractmethod
    def bundled(self, linear: bool, parameters: Sequence[int], results: Sequence[int]) -> Attribute:
        """The type of this function together with its derivatives, or its transpose."""

    @abstractmethod
    def unbundled(self) -> Attribute:
        """The type of the original function in a bundle."""

    @abstractmethod
    def constrained(self, signature: Attribute | None) -> "DifferentiableType":
        """The type under the generic signature of a witness, if that has one."""


@singledispatch
def type_of_derivative(
    original: DifferentiableType,
    kind: Derivative,
    parameters: Sequence[int],
    results: Sequence[int],
    scope: Operation,
) -> Attribute:
    """
    The type of a derivative function, as the op `scope` sees it. Raises `VerifyException` if there
    is none. The answer depends on declarations, so a dialect registers it for its function type.
    """
    raise VerifyException(f"{written(original)} has no type for its {kind}")


@singledispatch
def type_under_witness(
    original: DifferentiableType,
    symbol: SymbolRefAttr,
    parameters: Sequence[int],
    results: Sequence[int],
    scope: Operation,
) -> DifferentiableType:
    """The type of the function `symbol`, with the parameters that its derivatives take."""
    return original


@singledispatch
def accepts(expected: Attribute, found: Attribute, scope: Operation) -> bool:
    """Whether a value of the type `found` can be used as `expected`. A dialect may be laxer."""
    return found == expected


@singledispatch
def written(type: Attribute) -> str:
    """The type in a message. A dialect may have a syntax of its own."""
    return str(type)


def _function_type(type: Attribute, kind: str | None) -> DifferentiableType:
    if not isinstance(type, DifferentiableType) or type.bundle_kind() != kind:
        raise VerifyException(f"expected a {kind or 'plain'} function, not {written(type)}")
    return type


def check_indices(
    type: DifferentiableType, parameters: Sequence[int], results: Sequence[int]
) -> None:
    for what, indices, limit in zip(
        ("parameter", "result"), (parameters, results), type.index_limits()
    ):
        if not indices:
            raise VerifyException(f"expected at least one {what} index")
        if max(indices) >= limit:
            raise VerifyException(f"{what} index {max(indices)} is out of range")


def _require(what: str, value: SSAValue, expected: Attribute, scope: Operation) -> None:
    if not accepts(expected, value.type, scope):
        found = written(value.type)
        raise VerifyException(f"{what} has type {found}, expected {written(expected)}")


class Undefined(OpTrait):
    """The result of the op stands for no value at all."""


@irdl_op_definition
class DifferentiableFunctionOp(IRDLOperation):
    """Bundles a function with its JVP and VJP. `differentiation` supplies them if left out."""

    name = "ad.differentiable_function"
    original = operand_def()
    derivatives = var_operand_def()
    parameter_indices = prop_def(IndexSubset)
    result_indices = prop_def(IndexSubset)
    result = result_def()
    assembly_format = (
        "$original `wrt` $parameter_indices `of` $result_indices"
        " (`with` $derivatives^ `:` type($derivatives))? attr-dict"
        " `:` type($original) `->` type($result)"
    )

    def __init__(
        self,
        original: SSAValue,
        parameters: Iterable[int],
        results: Iterable[int],
        derivatives: Sequence[SSAValue] = (),
    ):
        wrt, of = IndexSubset.of(parameters), IndexSubset.of(results)
        super().__init__(
            operands=[original, derivatives],
            properties={"parameter_indices": wrt, "result_indices": of},
            result_types=[_function_type(original.type, None).bundled(False, wrt.data, of.data)],
        )

    def verify_(self) -> None:
        original = _function_type(self.original.type, None)
        indices = self.parameter_indices.data, self.result_indices.data
        check_indices(original, *indices)
        _require("the result", self.result, original.bundled(False, *indices), self)
        if len(self.derivatives) not in (0, 2):
            raise VerifyException("expected both a JVP and a VJP, or neither")
        if not self.is_placeholder:
            self._verify_derivatives()

    @property
    def is_placeholder(self) -> bool:
        """Whether a derivative is undefined. Swift's tests give those of such a bundle any type."""
        owners = (value.owner for value in self.derivatives)
        return any(isinstance(op, Operation) and op.has_trait(Undefined) for op in owners)

    def verify_placeholder(self) -> None:
        """What `verify` leaves out, which must hold before a derivative is used."""
        try:
            if self.is_placeholder:
                self._verify_derivatives()
        except VerifyException as error:
            raise compile_error(self, str(error)) from None

    def _verify_derivatives(self) -> None:
        original = _function_type(self.original.type, None)
        indices = self.parameter_indices.data, self.result_indices.data
        kinds: tuple[Derivative, ...] = ("jvp", "vjp")
        for kind, value in zip(kinds, self.derivatives):
            _require(
                f"the {kind.upper()}",
                value,
                type_of_derivative(original, kind, *indices, self),
                self,
            )


@irdl_op_definition
class LinearFunctionOp(IRDLOperation):
    """Bundles a linear function with its transpose. `differentiation` supplies it if left out."""

    name = "ad.linear_function"
    original = operand_def()
    transpose = opt_operand_def()
    parameter_indices = prop_def(IndexSubset)
    result = result_def()
    assembly_format = (
        "$original `wrt` $parameter_indices (`with` $transpose^ `:` type($transpose))? attr-dict"
        " `:` type($original) `->` type($result)"
    )

    def __init__(
        self, original: SSAValue, parameters: Iterable[int], transpose: SSAValue | None = None
    ):
        wrt = IndexSubset.of(parameters)
        super().__init__(
            operands=[original, transpose],
            properties={"parameter_indices": wrt},
            result_types=[_function_type(original.type, None).bundled(True, wrt.data, (0,))],
        )

    def verify_(self) -> None:
        original = _function_type(self.original.type, None)
        indices = self.parameter_indices.data, (0,)
        check_indices(original, *indices)
        _require("the result", self.result, original.bundled(True, *indices), self)
        if self.transpose:
            _require(
                "the transpose",
                self.transpose,
                type_of_derivative(original, "transpose", *indices, self),
                self,
            )


class Extraction(IRDLOperation):
    """Takes one `part` out of a bundle."""

    BUNDLE: ClassVar[str]
    PARTS: ClassVar[tuple[str, ...]]

    operand = operand_def()
    part = prop_def(StringAttr)
    result = result_def()
    assembly_format = "$part `of` $operand attr-dict `:` type($operand) `->` type($result)"

    def __init__(self, operand: SSAValue, part: str, type: Attribute):
        super().__init__(
            operands=[operand], properties={"part": StringAttr(part)}, result_types=[type]
        )

    @classmethod
    def part_type(cls, bundle: Attribute, part: str, scope: Operation) -> Attribute:
        if part not in cls.PARTS:
            raise VerifyException(f"expected one of {', '.join(cls.PARTS)}, not '{part}'")
        type = _function_type(bundle, cls.BUNDLE)
        if part == "original":
            return type.unbundled()
        original = _function_type(type.unbundled(), None)
        return type_of_derivative(original, cast(Derivative, part), *type.bundle_indices(), scope)

    def verify_(self) -> None:
        expected = self.part_type(self.operand.type, self.part.data, self)
        _require("the result", self.result, expected, self)


@irdl_op_definition
class DifferentiableFunctionExtractOp(Extraction):
    name = "ad.differentiable_function_extract"
    BUNDLE: ClassVar = "differentiable"
    PARTS: ClassVar = ("original", "jvp", "vjp")
    traits = traits_def(Pure())


@irdl_op_definition
class LinearFunctionExtractOp(Extraction):
    name = "ad.linear_function_extract"
    BUNDLE: ClassVar = "linear"
    PARTS: ClassVar = ("original", "transpose")
    traits = traits_def(Pure())


@irdl_op_definition
class DifferentiabilityWitnessFunctionOp(IRDLOperation):
    """The `part` ("jvp", "vjp" or "transpose") of the witness for `original` at these indices.

    `kind` and `signature` are those of the witness.
    """

    name = "ad.differentiability_witness_function"
    part = prop_def(StringAttr)
    kind = prop_def(StringAttr)
    original = prop_def(SymbolRefAttr)
    original_type = prop_def()
    parameter_indices = prop_def(IndexSubset)
    result_indices = prop_def(IndexSubset)
    signature = opt_prop_def()
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = (
        "$part $kind $original `wrt` $parameter_indices `of` $result_indices"
        " (`where` $signature^)? attr-dict `:` $original_type `->` type($result)"
    )

    def __init__(
        self,
        part: Derivative,
        original: str,
        original_type: Attribute,
        parameters: Iterable[int],
        results: Iterable[int],
        type: Attribute,
        signature: Attribute | None = None,
        kind: str = "reverse",
    ):
        super().__init__(
            properties={
                "part": StringAttr(part),
                "kind": StringAttr(kind),
                "original": SymbolRefAttr(original),
                "original_type": original_type,
                "parameter_indices": IndexSubset.of(parameters),
                "result_indices": IndexSubset.of(results),
                "signature": signature,
            },
            result_types=[type],
        )

    def expected_type(self, scope: Operation) -> Attribute:
        if self.part.data not in ("jvp", "vjp", "transpose"):
            raise VerifyException(f"expected one of jvp, vjp, transpose, not '{self.part.data}'")
        original = _function_type(self.original_type, None).constrained(self.signature)
        indices = self.parameter_indices.data, self.result_indices.data
        check_indices(original, *indices)
        original = type_under_witness(original, self.original, *indices, scope)
        return type_of_derivative(original, self.part.data, *indices, scope)

    def verify_(self) -> None:
        _require("the result", self.result, self.expected_type(self), self)


OPS: list[type[Operation]] = [
    DifferentiableFunctionOp,
    LinearFunctionOp,
    DifferentiableFunctionExtractOp,
    LinearFunctionExtractOp,
    DifferentiabilityWitnessFunctionOp,
]
ATTRIBUTES: list[type[Attribute]] = [IndexSubset]
