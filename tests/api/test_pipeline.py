"""`Function.pipeline()`, and the passes that it names, under stock `xdsl-opt`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import silad
from benchmarks.kernels import KERNELS
from benchmarks.to_mlir import to_mlir

NAMES = """
func.func @f(%a: f64, %a_1_2_3_4_5: f64, %_1: f64) -> f64 {
  %a_7 = arith.mulf %a, %a_1_2_3_4_5 : f64
  %a_1_2_3_4 = math.sin %a_7 : f64
  %a_1_2_3 = math.cos %a_1_2_3_4 : f64
  %a_1_2 = arith.mulf %a_1_2_3, %_1 : f64
  return %a_1_2 : f64
}
"""

TENSORS = """
func.func @f(%a: tensor<4x4xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %square = linalg.matmul ins(%a, %a : tensor<4x4xf64>, tensor<4x4xf64>)
    outs(%a : tensor<4x4xf64>) -> tensor<4x4xf64>
  %corner = tensor.extract %square[%c0, %c0] : tensor<4x4xf64>
  return %corner : f64
}
"""


def xdsl_opt(text, pipeline):
    command = [Path(sys.executable).with_name("xdsl-opt"), "-p", pipeline]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def kernel(name, **options):
    return silad.loads(to_mlir(KERNELS[name].loops), "mlir", **options)[name]


def gradient(name, **options):
    return silad.value_and_grad(kernel(name, **options), KERNELS[name].wrt)


CASES = {
    "ad-drop-guards": lambda: gradient("volatility", fastmath=True),
    "ad-prefer-forward-mode": lambda: gradient("oscillator"),
    "ad-mark-checkpoints": lambda: gradient("oscillator", checkpoint=True),
    "threads=2": lambda: gradient("cluster", threads=2, check_bounds=False),
    "ad-check-bounds": lambda: kernel("wave"),
    "simplify_between=true": lambda: silad.grad(silad.grad(kernel("oscillator"))),
    "ad-lower-structured": lambda: silad.grad(silad.loads(TENSORS, "mlir")["f"]),
    "ad-batch": lambda: silad.vmap(silad.hessian(silad.loads(TENSORS, "mlir")["f"])),
    "ad-peel": lambda: silad.grad(silad.load(Path(__file__).with_name("shapes.sil"))["output"], 1),
    "differentiation": lambda: silad.grad(silad.loads(NAMES, "mlir")["f"]),
}


@pytest.mark.parametrize("part", CASES)
def test_the_pipeline_takes_core_to_optimized(part):
    function = CASES[part]()
    pipeline = function.pipeline()
    assert part in pipeline
    assert xdsl_opt(function.ir("core"), pipeline).rstrip() == function.ir("optimized").rstrip()


def test_the_pipeline_leaves_out_what_a_function_does_not_need():
    function = silad.loads(NAMES, "mlir")["f"]
    assert function.pipeline() == "ad-simplify,ad-simplify{final=true}"


@pytest.mark.parametrize(
    ("pipeline", "name", "shapes"),
    [
        ("ad-split{fastmath=true}", "volatility", [(), (), (), 150]),
        ("ad-jam", "classifier", [(7, 5), 7, (6, 7), (3, 5)]),
        ("ad-pack", "product", [(5, 5), (5, 5)]),
        ("ad-threads{threads=3}", "spectrum", [3, 3, 150, 150]),
    ],
)
def test_a_loop_pass_alone_keeps_the_value(pipeline, name, shapes):
    before = kernel(name, check_bounds=False).ir("simplified")
    after = xdsl_opt(before, pipeline)
    assert after.count("scf.for") > before.count("scf.for")
    random = np.random.default_rng(0)
    arguments = [random.uniform(0.1, 0.5, shape)[()] for shape in shapes]
    function = silad.loads(after, "mlir")["silad.entry"]
    assert function(*arguments) == pytest.approx(KERNELS[name].loops(*arguments))


def test_printed_core_ir_can_be_loaded_and_differentiated_again():
    slope = silad.grad(silad.loads(NAMES, "mlir")["f"])
    loaded = silad.loads(slope.ir("core"), "mlir")["silad.entry"]
    step = 1e-6
    difference = (slope(0.3 + step, 2.0, 3.0) - slope(0.3 - step, 2.0, 3.0)) / (2 * step)
    assert loaded(0.3, 2.0, 3.0) == slope(0.3, 2.0, 3.0)
    assert silad.grad(loaded)(0.3, 2.0, 3.0) == pytest.approx(difference)
