"""The ops that stand for a whole routine: transforms, factorizations, and calls by name."""

from typing import ClassVar

from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    BoolAttr,
    ComplexType,
    DenseIntElementsAttr,
    DictionaryAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import Pure

from silad.mlir_dialects.facts.shaped import part_of
from silad.mlir_dialects.stablehlo.attributes import (
    FftType,
    FftTypeAttr,
    Integers,
    OutputOperandAlias,
    RngAlgorithmAttr,
    TransposeAttr,
)
from silad.mlir_dialects.stablehlo.base import (
    GenericFormOp,
    HloOp,
    Properties,
    UniformOp,
    enum_clause,
    list_clause,
    parse_enclosed_operands,
    parse_operands,
)
from silad.mlir_dialects.stablehlo.movement import PureOp
from silad.mlir_dialects.stablehlo.types import Kind, element, kind_of, require, require_type, shape


@irdl_op_definition
class FftOp(PureOp):
    name = "stablehlo.fft"
    operand = operand_def(TensorType)
    fft_type = prop_def(FftTypeAttr)
    fft_length = prop_def(Integers)
    CLAUSES: ClassVar = (
        enum_clause("type", "fft_type", FftTypeAttr),
        list_clause("length", "fft_length"),
    )

    def verify_shapes(self) -> None:
        kind, lengths = self.fft_type.data, self.fft_length.get_values()
        part, sizes = part_of(element(self.operand)), shape(self.operand)
        require(1 <= len(lengths) <= min(3, len(sizes)), "it transforms one to three of the axes")
        require(isinstance(part, AnyFloat), "it takes floats or complex numbers")
        assert isinstance(part, AnyFloat)
        whole = (*sizes[: -len(lengths)], *lengths)
        if kind in (FftType.FFT, FftType.IFFT):
            require_type(self.operand, ComplexType(part), whole)
            return require_type(self.result, ComplexType(part), whole)
        real, spectrum = (self.operand, self.result)[:: 1 if kind == FftType.RFFT else -1]
        require_type(real, part, whole)
        require_type(spectrum, ComplexType(part), (*whole[:-1], whole[-1] and whole[-1] // 2 + 1))


def _verify_square(matrices: SSAValue) -> None:
    sizes = shape(matrices)
    require(len(sizes) >= 2 and sizes[-1] == sizes[-2], "the matrices are not square")
    require(kind_of(matrices.type) in Kind.INEXACT, "it takes floats or complex numbers")


@irdl_op_definition
class CholeskyOp(UniformOp, PureOp):
    name = "stablehlo.cholesky"
    a = operand_def(TensorType)
    lower = opt_prop_def(BoolAttr)
    SPELLED: ClassVar = ("lower",)

    @property
    def is_lower(self) -> bool:
        return self.lower is not None and bool(self.lower.value.data)

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        operands = parse_operands(parser)
        if parser.parse_optional_keyword("lower"):
            parser.parse_punctuation("=")
            properties["lower"] = BoolAttr.from_bool(parser.parse_boolean())
        return operands

    def print_head(self, printer: Printer) -> None:
        super().print_head(printer)
        if self.lower is not None:
            printer.print_string(f", lower = {self.lower}")

    def verify_shapes(self) -> None:
        _verify_square(self.a)
        require_type(self.result, element(self.a), shape(self.a))


@irdl_op_definition
class TriangularSolveOp(GenericFormOp, PureOp):
    name = "stablehlo.triangular_solve"
    a = operand_def(TensorType)
    b = operand_def(TensorType)
    left_side = prop_def(BoolAttr)
    lower = prop_def(BoolAttr)
    unit_diagonal = prop_def(BoolAttr)
    transpose_a = prop_def(TransposeAttr)

    def verify_shapes(self) -> None:
        _verify_square(self.a)
        *batch, size, _ = shape(self.a)
        require(len(shape(self.b)) >= 2, "the right side is no matrix")
        rows, columns = shape(self.b)[-2:]
        sides = (size, columns) if self.left_side.value.data else (rows, size)
        for value in (self.b, self.result):
            require_type(value, element(self.a), (*batch, *sides))


@irdl_op_definition
class RngBitGeneratorOp(HloOp):
    name = "stablehlo.rng_bit_generator"
    initial_state = operand_def(TensorType)
    rng_algorithm = prop_def(RngAlgorithmAttr)
    output_state = result_def(TensorType)
    output = result_def(TensorType)
    traits = traits_def(Pure())
    CLAUSES: ClassVar = (enum_clause("algorithm", "rng_algorithm", RngAlgorithmAttr),)

    def verify_shapes(self) -> None:
        require_type(self.output_state, element(self.initial_state), shape(self.initial_state))


@irdl_op_definition
class CustomCallOp(HloOp):
    name = "stablehlo.custom_call"
    inputs = var_operand_def()
    call_target_name = prop_def(StringAttr)
    has_side_effect = opt_prop_def(BoolAttr)
    backend_config = opt_prop_def(StringAttr | DictionaryAttr)
    api_version = opt_prop_def(IntegerAttr)
    called_computations = opt_prop_def(ArrayAttr[SymbolRefAttr])
    operand_layouts = opt_prop_def(ArrayAttr[DenseIntElementsAttr])
    result_layouts = opt_prop_def(ArrayAttr[DenseIntElementsAttr])
    output_operand_aliases = opt_prop_def(ArrayAttr[OutputOperandAlias])
    outputs = var_result_def()
    SPELLED: ClassVar = ("call_target_name",)

    @property
    def target(self) -> str:
        return self.call_target_name.data

    @property
    def configuration(self) -> dict[str, Attribute]:
        """The named arguments of a call through XLA's typed foreign function interface."""
        for given in (self.backend_config, self.attributes.get("mhlo.backend_config")):
            if isinstance(given, DictionaryAttr):
                return dict(given.data)
        return {}

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        properties["call_target_name"] = parser.parse_symbol_name()
        return parse_enclosed_operands(parser)

    def print_head(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.call_target_name)
        printer.print_operands(self.operands)
