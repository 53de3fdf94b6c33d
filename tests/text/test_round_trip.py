"""Printing and then reading gives the same IR, for every op that is read."""

from io import StringIO
from pathlib import Path

import pytest
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import IntegerAttr, i32

from silad.driver.context import new_context
from silad.mlir_dialects.facts.understood import IN_XDSL, refuse_what_is_not_understood
from silad.mlir_dialects.syntax.linalg_names import NAMED
from silad.mlir_dialects.text.printer import FaithfulPrinter
from silad.mlir_dialects.text.reader import parse_mlir
from silad.mlir_dialects.verification import verify_input
from tests.text.named_ops import FIXED_BY_NAME, named_function, usual_element

FORMS = (Path(__file__).parent / "forms.mlir").read_text(encoding="utf-8")
OPS = {op.name: op for dialect in IN_XDSL for op in get_all_dialects()[dialect]().operations}

NEVER_READ = {"builtin.unregistered", "memref.dma_start", "memref.dma_wait"}
ALWAYS_RESTATED = {"linalg.quantized_matmul"}

FLAGS = {"fastmath": "fastmath<nnan,contract>", "overflowFlags": "overflow<nsw>"}


def arithmetic(name: str) -> str:
    definition = OPS[name].get_irdl_definition()
    flags = "".join(FLAGS[each] for each in definition.properties)
    type = "f32" if "fastmath" in definition.properties else "i32"
    type = "complex<f32>" if name.startswith("complex.") else type
    return f"""
    func.func @{name}(%x: {type}) {{
      %r = {name} {", ".join(["%x"] * len(definition.operands))} {flags} : {type}
      return
    }}"""


def every_op() -> str:
    written_out = {op.name for op in read(FORMS).walk()}
    plain = [
        n for n in OPS if n.startswith(("arith.", "math.", "complex.")) and n not in written_out
    ]
    named = [named_function(n, usual_element(n), usual_element(n))[0] for n in FIXED_BY_NAME]
    return FORMS.rstrip().removesuffix("}") + "".join([*map(arithmetic, plain), *named]) + "}"


def read(text: str):
    module = parse_mlir(new_context(), text, "größe.mlir")
    verify_input(module)
    refuse_what_is_not_understood(module)
    return module


def assert_comes_back(module, **options):
    FaithfulPrinter(text := StringIO(), **options).print_op(module)
    again = read(text.getvalue())
    for before, after in zip(module.walk(), again.walk(), strict=True):
        assert (after.name, after.properties, after.attributes) == (
            before.name,
            before.properties,
            before.attributes,
        )
    assert module.is_structurally_equivalent(again)


def test_every_op_is_tried():
    assert OPS.keys() - {op.name for op in read(every_op()).walk()} == NEVER_READ | ALWAYS_RESTATED


@pytest.mark.parametrize("options", [{}, {"print_generic_format": True, "print_debuginfo": True}])
def test_every_op(options):
    assert_comes_back(read(every_op()), **options)


def test_locations_in_custom_form():
    assert_comes_back(read(FORMS), print_debuginfo=True)


def test_an_attribute_on_every_op():
    module = read(every_op())
    for op in module.walk():
        if op.parent_op() is None or op.parent_op().name not in NAMED:
            op.attributes["ad.note"] = IntegerAttr(1, i32)
    assert_comes_back(module)


@pytest.mark.parametrize(
    "constant",
    [
        "dense<[0.0, -0.0]> : vector<2xf64>",
        "dense<[-0.0, 0.0]> : tensor<2xf16>",
        "dense<[(0.0, 0.0), (0.0, -0.0)]> : tensor<2xcomplex<f32>>",
        "dense<(0x7F800000, 1.0)> : tensor<2xcomplex<f32>>",
        "dense<[0x7FA00001, 0xFFC00002, 1.5]> : tensor<3xf32>",
        "dense<0x7F81> : tensor<3xbf16>",
        "dense<[123456789.0, 1.0e22, 5.0e-324]> : tensor<3xf64>",
        f"dense<{[0.0] * 120 + [-0.0]}> : tensor<121xf32>",
        f'dense<"0x{"A7" * 16}"> : tensor<128xi1>',
        f"dense<{[-8, 7] * 60}> : tensor<120xi4>",
        f"dense<{[-2, 1 << 22] * 60}> : tensor<120xi24>",
        "dense<[[-1], [3]]> : tensor<2x1xindex>",
        "dense<> : tensor<0x3xf32>",
        "dense<2.5> : tensor<f32>",
    ],
    ids=lambda constant: constant.rpartition(" ")[2],
)
def test_constants(constant):
    assert_comes_back(read(f"%c = arith.constant {constant}"))
