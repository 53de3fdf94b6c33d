"""A front end is one entry in a table."""

import pickle

import pytest

import silad
from silad.cli import main
from silad.frontends.mlir import MLIR
from silad.frontends.sources import Source
from silad.frontends.table import FRONT_ENDS


class Constants(MLIR):
    """A file holds a number, and defines the function `scale` that multiplies by it."""

    language = "constant"
    suffixes = (".constant",)

    def read(self, context, source):
        text = f"""
        func.func @scale(%x: f64) -> f64 {{
          %k = arith.constant {float(source.text)} : f64
          %y = arith.mulf %k, %x : f64
          return %y : f64
        }}"""
        return super().read(context, Source(source.name, text, source.language))


@pytest.fixture
def path(tmp_path):
    FRONT_ENDS.append(Constants())
    (tmp_path / "three.constant").write_text("3")
    yield tmp_path / "three.constant"
    FRONT_ENDS.pop()


def test_load_and_loads_find_it(path):
    assert silad.grad(silad.load(path)["scale"])(1.0) == 3
    scale = silad.loads("4", "constant")["scale"]
    assert pickle.loads(pickle.dumps(scale))(2.0) == 8


def test_the_commands_find_it(path, capsys):
    assert main(["grad", str(path), "scale", "2"]) == 0
    assert capsys.readouterr().out == "value = 6.0\nd/dx = 3.0\n"


def test_errors_list_it(path):
    with pytest.raises(silad.CompileError, match="must end in .*mlir or .constant"):
        silad.load(__file__)
    with pytest.raises(ValueError, match="'constant'"):
        silad.loads("", "fortran")
    with pytest.raises(silad.CompileError, match="only .swift files can be loaded together"):
        silad.load([path, path])
