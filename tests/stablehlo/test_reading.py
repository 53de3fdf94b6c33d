"""What is read, printed and refused."""

from pathlib import Path

import pytest
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.dialects.func import Func
from xdsl.ir import Dialect

import silad
from silad.driver.context import new_context
from silad.driver.registry import UNIVERSE
from silad.mlir_dialects.stablehlo.dialects import CHLO, STABLEHLO
from silad.mlir_dialects.stablehlo.elementwise import ElementwiseOp
from silad.mlir_dialects.stablehlo.registration import SUPPORTED_CALLS
from silad.mlir_dialects.text.printer import print_mlir
from silad.mlir_dialects.text.reader import parse_mlir
from silad.passes.stablehlo.formulas import FORMULAS
from silad.passes.stablehlo.pipeline import register_lowerings
from silad.passes.stablehlo.table import CUSTOM_CALLS

PROGRAMS = Path(__file__).with_name("programs.mlir").read_text()


def errors(body, type="tensor<4xf64>"):
    text = f"func.func @f(%x: {type}) -> {type} {{\n{body}\nreturn %x : {type}\n}}"
    with pytest.raises(silad.CompileError) as refusal:
        silad.loads(text, language="mlir")["f"].ir("core")
    return [line for line in str(refusal.value).splitlines() if "error:" in line]


@pytest.mark.parametrize("generic", [False, True])
def test_printed_text_reads_back(generic):
    module = parse_mlir(new_context(), PROGRAMS, "programs")
    again = parse_mlir(new_context(), print_mlir(module, exact=generic), "printed")
    assert again.is_structurally_equivalent(module)


def test_another_package_may_offer_the_dialect():
    assert "stablehlo" not in UNIVERSE.all_dialects
    context = Context()
    for dialect in (Builtin, Func, Dialect("stablehlo")):
        context.register_dialect(dialect.name, lambda dialect=dialect: dialect)
    assert "stablehlo.while" in print_mlir(parse_mlir(context, PROGRAMS, "programs"))


def test_each_elementwise_op_has_a_formula_for_all_that_it_takes():
    register_lowerings()
    for op in (*STABLEHLO.operations, *CHLO.operations):
        if issubclass(op, ElementwiseOp):
            assert [kind for kind in op.ELEMENTS if (op, kind) not in FORMULAS] == [], op.name


def test_refusals_come_together():
    assert [
        line.partition("; ")[0]
        for line in errors(
            "%a = stablehlo.custom_call @first(%x) : (tensor<4xf64>) -> tensor<4xf64>\n"
            "%b = stablehlo.custom_call @second(%a) : (tensor<4xf64>) -> tensor<4xf64>\n"
            "%c = stablehlo.sine %b {degrees} : tensor<4xf64>"
        )
    ] == [
        "<string>:2:1: error: the custom call 'first' is not supported",
        "<string>:3:1: error: the custom call 'second' is not supported",
        "<string>:4:1: error: attribute 'degrees' of stablehlo.sine is not understood, "
        "and may change a result",
    ]


def test_custom_calls_are_named_beside_unknown_ops():
    type = ": (tensor<4xf64>) -> tensor<4xf64>\n"
    assert errors(
        f"%a = stablehlo.custom_call @first(%x) {type}"
        f"%b = stablehlo.frobnicate %a {type}"
        f'%c = "stablehlo.custom_call"(%b) <{{call_target_name = "second"}}> {type}'
        f'%d = stablehlo.custom_call @"the third"(%c) {type}'
        f"%e = stablehlo.custom_call @Sharding(%d) {type}"
        f"%f = stablehlo.custom_call @first(%e) {type}"
        "// stablehlo.custom_call @fourth(%f)"
    ) == [
        "<string>:2:6: error: the custom call 'first' is not supported",
        "<string>:3:6: error: unknown operation stablehlo.frobnicate",
        "<string>:4:6: error: the custom call 'second' is not supported",
        "<string>:5:6: error: the custom call 'the third' is not supported",
    ]


def test_the_reader_knows_which_custom_calls_are_lowered():
    register_lowerings()
    assert CUSTOM_CALLS.keys() == SUPPORTED_CALLS


@pytest.mark.parametrize(
    "body",
    [
        "%a = stablehlo.sine %x : tensor<?xf64>",
        "%n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf64>) -> tensor<i32>",
    ],
)
def test_symbolic_shapes(body):
    (line,) = errors(body, "tensor<?xf64>")
    assert line.startswith("<string>:2:")
    assert "symbolic shapes" in line


@pytest.mark.parametrize(
    ("op", "result", "reason"),
    [
        ("slice %x [2:5]", "3xf64", "a range leaves the operand"),
        ("slice %x [0:4:0]", "4xf64", "a stride is not positive"),
        ("reshape %x", "5xf64", "cannot change the number of elements"),
        ("transpose %x, dims = [1]", "4xf64", "distinct axes below 1"),
        ("broadcast_in_dim %x, dims = [0]", "3x4xf64", "expected tensor<3xf64>"),
        ("not %x", "4xf64", "takes no elements of f64"),
        ("sine %x", "4xf32", "expected tensor<4xf64>"),
        ("bitcast_convert %x", "4xi32", "expected tensor<4x2xi32>"),
    ],
)
def test_invalid_ops(op, result, reason):
    (line,) = errors(f"%a = stablehlo.{op} : (tensor<4xf64>) -> tensor<{result}>")
    assert line.startswith("<string>:2:1: error: invalid stablehlo.")
    assert reason in line
