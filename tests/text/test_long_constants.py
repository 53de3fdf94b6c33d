"""A long list of numbers is read in pieces, and gives what a short one does."""

import numpy as np
import pytest

import silad
from silad.driver.context import new_context
from silad.mlir_dialects.constants import long_lists, parser
from silad.mlir_dialects.text.reader import parse_mlir


def data_of(elements, type):
    module = parse_mlir(new_context(), f"%a = arith.constant dense<{elements}> : {type}", "c")
    return module.body.block.first_op.value.data.data


@pytest.fixture
def _small_pieces(monkeypatch):
    monkeypatch.setattr(parser, "SHORTEST", 1)
    monkeypatch.setattr(long_lists, "_PIECE", 7)


@pytest.mark.usefixtures("_small_pieces")
@pytest.mark.parametrize(
    ("elements", "type", "wanted"),
    [
        ("[[1.5, -0.0], [1.0e-3, 2.5E+3]]", "2x2xf64", np.float64([1.5, -0.0, 1e-3, 2500])),
        (
            "[0.1, 0x7F800000, 1.0e60, 0.2, 0.3]",
            "5xf32",
            np.float32([0.1, np.inf, np.inf, 0.2, 0.3]),
        ),
        ("[0.1, 0.2, 70000.0]", "3xf16", np.float16([0.1, 0.2, np.inf])),
        ("[1.0, 1.005859375, -2.0]", "3xbf16", np.uint16([0x3F80, 0x3F81, 0xC000])),
        ("[[(1.0, 2.0)], [(3.0, -4.0)]]", "2x1xcomplex<f32>", np.complex64([1 + 2j, 3 - 4j])),
        ("[-128, 255, 0x10, 7, 8, 9]", "6xi8", np.int8([-128, -1, 16, 7, 8, 9])),
        ("[[], []]", "2x0xf32", np.float32([])),
        ("[1, // a > b, c\n 2]", "2xindex", np.int64([1, 2])),
    ],
)
def test_elements(elements, type, wanted):
    assert data_of(elements, f"tensor<{type}>") == wanted.tobytes()


@pytest.mark.usefixtures("_small_pieces")
@pytest.mark.parametrize(
    ("elements", "type", "message"),
    [
        ("[[1, 2, 3], [4]]", "2x2xi8", r"1:27: error: expected elements of shape \[2, 2\]"),
        ("[1, 2]", "99999999999xi8", "expected elements of shape"),
        ("[1, 2, 3, 4, 256]", "5xi8", "1:40: error: this number is no i8"),
        ("[1.0, 2.0, nan]", "3xf32", "1:38: error: expected a number"),
        ("[1.0, 2.0, ]", "3xf32", "expected a number"),
        ("[1.0, 2.0 3.0]", "2xf32", "1:37: error: "),
    ],
)
def test_faults_have_their_position(elements, type, message):
    with pytest.raises(silad.CompileError, match=message):
        data_of(elements, f"tensor<{type}>")


def test_every_byte_reaches_the_machine_code():
    """They are more than the piece in which they are handed to LLVM."""
    weights = np.random.default_rng(0).integers(-128, 128, 1_100_000, np.int8)
    type = f"tensor<{len(weights)}xi8>"
    text = f"""func.func @f() -> {type} {{
      %w = arith.constant dense<"0x{weights.tobytes().hex()}"> : {type}
      return %w : {type}
    }}"""
    assert np.array_equal(silad.loads(text, "mlir")["f"](), weights)
