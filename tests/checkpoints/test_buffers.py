"""Checkpoints of loops and recursions whose state is in memrefs, tensors and numbers."""

from pathlib import Path

import numpy as np
import pytest

import silad
from tests.checkpoints.oracle import (
    DIRECTION,
    POINT,
    assert_close,
    cases,
    check_gradient,
    check_hessian_product,
    check_pullback,
    differences,
    load,
    megabytes,
)
from tests.long_runs import long

SOURCE = "buffers.mlir"
NAMES = "in_place swapped tangled recursive tensors reallocated halves_apart"


@pytest.mark.parametrize("name", cases(NAMES, usual="tangled"))
def test_gradient(name):
    check_gradient(load(SOURCE)[name])


@pytest.mark.parametrize("name", cases(f"returned {NAMES}", usual="returned"))
def test_a_later_pullback(name):
    check_pullback(load(SOURCE)[name])


@pytest.mark.parametrize("name", cases(NAMES, usual="tensors"))
def test_forward_over_reverse(name):
    check_hessian_product(load(SOURCE)[name])


@long
def test_a_second_derivative_by_a_number():
    slope = silad.grad(load(SOURCE)["from_number"])
    assert_close(silad.grad(slope)(0.4, 20), differences(slope, 20, point=0.4, direction=1))


@pytest.mark.parametrize("name", cases("in_place swapped recursive nested", usual="recursive"))
def test_memory_stays_bounded(name):
    """Taped whole, each would take more than 40 MB."""
    size, steps = (2, 5_000_000) if name == "nested" else (500, 5000)
    f = load(SOURCE, segment_bytes=1 << 16)[name]
    assert megabytes(silad.grad(f), np.linspace(0.1, 0.2, size), steps) < 10


def test_a_long_inner_loop():
    f = load(SOURCE)["nested"]
    assert_close(silad.grad(f)(POINT, 3000) @ DIRECTION, differences(f, 3000))


def test_reverse_over_reverse_is_refused_at_the_loop():
    message = r"buffers.mlir:48:\d+: error: cannot checkpoint this: .* in forward mode"
    with pytest.raises(silad.NotDifferentiableError, match=message):
        silad.vjp(silad.grad(load(SOURCE)["in_place"]), POINT, 3)


def test_a_buffer_that_outlives_its_step_is_refused_at_the_loop():
    message = r"buffers.mlir:181:\d+: error: cannot checkpoint this loop: a buffer that it alloc"
    with pytest.raises(silad.NotDifferentiableError, match=message):
        silad.grad(load(SOURCE)["leaking"])(POINT, 3)


def test_what_has_no_tape_is_not_refused():
    module = silad.load(Path(__file__).with_name(SOURCE), checkpoint=True)
    f = module["leaking"]
    assert silad.grad(module["constant_loop"])(2.0, POINT, 3) == f(POINT, 3)
    assert_close(silad.jvp(f, (POINT, 3), (DIRECTION, None))[1], differences(f, 3))


def test_a_mark_on_another_op_is_refused():
    text = (
        "func.func @f(%x: f64) -> f64 {\n%y = math.sin %x {ad.checkpoint} : f64\nreturn %y : f64\n}"
    )
    with pytest.raises(
        silad.CompileError, match=r":2:\d+: error: math.sin cannot have checkpoints"
    ):
        silad.loads(text, "mlir")["f"](1.0)


def test_a_mark_on_a_loop_of_stablehlo():
    text = """
    !t = tensor<4xf64>
    !i = tensor<i64>
    func.func @f(%x: !t, %steps: !i) -> !t {
      %zero = stablehlo.constant dense<0> : !i
      %count, %u = stablehlo.while(%i = %zero, %a = %x) : !i, !t attributes {ad.checkpoint} cond {
        %more = stablehlo.compare LT, %i, %steps : (!i, !i) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %one = stablehlo.constant dense<1> : !i
        %j = stablehlo.add %i, %one : !i
        %b = stablehlo.sine %a : !t
        stablehlo.return %j, %b : !i, !t
      }
      return %u : !t
    }"""
    assert "ad.checkpoint" in silad.loads(text, "mlir")["f"].ir("core")


@long
def test_read_only_memory_is_not_put_back(tmp_path):
    np.save(path := tmp_path / "point.npy", POINT)
    f = load(SOURCE, check_bounds=False)["read_only"]
    assert_close(silad.grad(f)(np.load(path, mmap_mode="r"), 9) @ DIRECTION, differences(f, 9))


@long
def test_reverse_over_the_pieces_of_a_marked_loop():
    text = Path(__file__).with_name(SOURCE).read_text()
    marked = text.replace("scf.yield %end : f64\n  }", "scf.yield %end : f64\n  } {ad.checkpoint}")
    gradient = silad.grad(silad.loads(marked, "mlir")["nested"])
    _, pullback = silad.vjp(gradient, POINT, 2000)
    assert_close(pullback(DIRECTION)[0], differences(gradient, 2000))
