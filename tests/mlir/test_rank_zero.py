"""A result of rank 0 is a number, wherever one is asked for."""

import json

import numpy as np
import pytest

import silad
from silad.cli import main

CONTAINERS = {
    "tensor<f32>": "%r = tensor.from_elements %y : tensor<f32>",
    "vector<f32>": "%r = vector.broadcast %y : f32 to vector<f32>",
    "memref<f32>": "%r = memref.alloc() : memref<f32>\n memref.store %y, %r[] : memref<f32>",
}


def cube(type: str, aux: bool = False) -> str:
    return f"""
    func.func @cube(%x: f32) -> ({type}{", f32" * aux}) {{
      %s = arith.mulf %x, %x : f32
      %y = arith.mulf %s, %x : f32
      {CONTAINERS[type]}
      return %r{", %s" * aux} : {type}{", f32" * aux}
    }}"""


@pytest.mark.parametrize("type", CONTAINERS)
def test_derivatives(type):
    f = silad.loads(cube(type), "mlir")["cube"]
    assert silad.value_and_grad(f)(2.0) == (8.0, 12.0)
    assert silad.hvp(f, [2.0], [0.5]) == 6.0
    assert np.array_equal(silad.hessian(f)(2.0), 12.0)
    silad.check_grads(f, [2.0])


def test_auxiliary_results():
    f = silad.loads(cube("tensor<f32>", aux=True), "mlir")["cube"]
    assert silad.grad(f, has_aux=True)(2.0) == (12.0, 4.0)


def test_commands(tmp_path, capsys):
    path = tmp_path / "cube.mlir"
    path.write_text(cube("tensor<f32>"))
    assert main(["grad", "--json", str(path), "cube", "2"]) == 0
    assert json.loads(capsys.readouterr().out) == {"value": 8.0, "wrt": [0], "gradient": [12.0]}
    assert main(["check", str(path), "cube", "2"]) == 0
    assert main(["explain", str(path), "cube"]) == 0
    assert main(["compile", str(path), "--grad", "cube", "-o", str(tmp_path / "cube.o")]) == 0
    assert "d_x" in (tmp_path / "cube.h").read_text()
