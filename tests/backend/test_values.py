"""Python values on their way into compiled code and out again."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pytest

from silad.lowering.abi import shapes
from silad.lowering.abi.shapes import Array, Buffer, Field, Record, Scalar, Signature, Text, Variant

F64, I64 = Scalar("f64"), Scalar("i64")
POINT = Record((Field("on", Scalar("i1")), Field("x", Scalar("f32")), Field("n", I64)), "Point")
MAYBE = Variant("Optional<Double>", (Field("none", Record(())), Field("some", F64)))
FIGURE = Variant(
    "Figure", (Field("dot", Record(())), Field("at", POINT), Field("path", Array(F64)))
)
SHAPES = {
    "real": F64,
    "byte": Scalar("i8", unsigned=True),
    "complex": Scalar("complex<f32>"),
    "pair": Record((Field(None, I64), Field(None, Record((Field(None, F64), Field(None, MAYBE)))))),
    "point": POINT,
    "figures": Array(FIGURE),
    "text": Text(),
    "numbers": Array(F64),
    "counts": Array(Scalar("i16")),
    "rows": Array(Array(F64)),
    "matrix": Buffer("memref", F64, (None, 2)),
    "spectrum": Buffer("memref", Scalar("complex<f64>"), (None,)),
    "lanes": Buffer("vector", Scalar("i1"), (2, 2)),
}
CORE_TYPES = {
    "complex": ["vector<2xf32>"],
    "matrix": ["memref<?x2xf64>"],
    "spectrum": ["memref<?xvector<2xf64>>"],
    "lanes": ["vector<4xi1>"],
}


def identity(name):
    leaves = ["!rt.ref" if leaf == "ref" else leaf for leaf in shapes.leaves(SHAPES[name])]
    types = CORE_TYPES.get(name, leaves)
    values = [f"%{i}" for i in range(len(types))]
    parameters = ", ".join(map(": ".join, zip(values, types)))
    retains = "".join(f"rt.retain {v}\n" for v, type in zip(values, types) if type == "!rt.ref")
    listed = ", ".join(types)
    body = f"{retains}return {', '.join(values)} : {listed}"
    return f"func.func @{name}({parameters}) -> ({listed}) {{\n{body}\n}}\n"


NEGATE = """
func.func @negate(%m: memref<?xf64> {test.written}) {
  %c0 = arith.constant 0 : index
  %x = memref.load %m[%c0] : memref<?xf64>
  %y = arith.negf %x : f64
  memref.store %y, %m[%c0] : memref<?xf64>
  return
}
"""


@pytest.fixture(scope="module")
def f(backend):
    signatures = {name: Signature((Field("v", s),), (s,)) for name, s in SHAPES.items()}
    return backend.compile("".join(map(identity, SHAPES)) + NEGATE, signatures)


def test_values_come_back_as_they_went(f):
    point = {"on": True, "x": 0.5, "n": -3}
    for name, value in [
        ("real", -0.1),
        ("byte", 255),
        ("complex", 1.5 - 2j),
        ("pair", (1, (2.0, None))),
        ("pair", (1, (2.0, 0.0))),
        ("point", point),
        ("figures", ["dot", {"at": point}, "dot"]),
        ("figures", []),
        ("text", "naïve\0"),
        ("text", ""),
    ]:
        assert getattr(f, name)(value) == value
    assert list(f.figures([{"path": [1, 2]}])[0]["path"]) == [1, 2]
    assert [f.real(x) for x in (2, np.float32(2), np.array(2), np.int8(2))] == [2.0] * 4


def test_arrays_come_back_as_fresh_numpy_arrays(f):
    grid = np.arange(12.0).reshape(3, 4)
    for name, value in [
        ("numbers", grid[0]),
        ("numbers", grid[:, 1]),
        ("numbers", grid[0].astype(">f8")),
        ("numbers", range(3)),
        ("numbers", []),
        ("counts", [-32768, 5]),
        ("rows", grid),
        ("rows", grid.T),
        ("rows", [[1, 2], [3, 4]]),
        ("matrix", grid[:, ::2].astype(int)),
        ("spectrum", [1j, 2]),
        ("lanes", [[True, False], [False, True]]),
    ]:
        result = getattr(f, name)(value)
        assert isinstance(result, np.ndarray)
        assert not np.shares_memory(result, grid)
        np.testing.assert_array_equal(result, value)
    assert [list(row) for row in f.rows([[1], [], [2, 3]])] == [[1], [], [2, 3]]


def test_writes_reach_an_array_that_can_hold_them(f):
    plain, strided, narrow = np.ones(2), np.ones(4)[::2], np.ones(2, np.float32)
    values = (plain, strided, narrow, np.ones(2, int), [1.0, 1.0])
    for value in values:
        f.negate(value)
    assert [value[0] for value in values] == [-1] * 5


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("real", "1", TypeError, "'v': expected a real number, got str"),
        ("real", 1j, TypeError, "'v': expected a real number"),
        ("real", np.ones(1), TypeError, "'v': expected a real number"),
        ("real", 1 << 2000, ValueError, "'v': the number is too large"),
        ("byte", 256, ValueError, "'v': expected an integer from 0 to 255"),
        ("byte", 1.5, TypeError, "'v': expected an integer"),
        ("pair", (1, (2.0, "x")), TypeError, "'v'[1][1]: expected a real number"),
        ("pair", (1,), ValueError, "'v': expected 2 items, got 1"),
        ("point", {"x": 1}, ValueError, "'v': expected the fields ['on', 'x', 'n']"),
        ("figures", ["dot", "blob"], ValueError, "'v'[1]: expected one of the cases"),
        ("figures", [{"at": {"on": 2, "x": 0, "n": 0}}], TypeError, "'v'[0]['at']['on']: "),
        ("numbers", [[1.0]], ValueError, "'v': expected one dimension"),
        ("numbers", [1.0, None], TypeError, "'v': expected an array of float64"),
        ("numbers", [1j], TypeError, "'v': expected an array of float64"),
        ("numbers", np.ma.masked_equal([1.0], 1), TypeError, "'v': expected an array without"),
        ("counts", [1.5], TypeError, "'v': expected an array of int16"),
        ("counts", [32768], ValueError, "'v': expected integers from"),
        ("matrix", np.ones((2, 3)), ValueError, "'v': expected shape (?, 2), got (2, 3)"),
        ("matrix", [[1, 2], [3]], ValueError, "'v': expected a rectangular array"),
    ],
    ids=lambda value: value if isinstance(value, str) and value in SHAPES else "",
)
def test_a_wrong_argument_is_named(f, name, value, error, message):
    with pytest.raises(error, match=re.escape(message)):
        getattr(f, name)(value)


def test_a_wrong_count(f):
    with pytest.raises(TypeError, match=r"expected 1 argument \(v\), got 2"):
        f.real(1.0, 2.0)


def test_a_program_runs_in_another_process_without_xdsl(f):
    script = (
        "import pickle, sys; program = pickle.load(sys.stdin.buffer);"
        "print(program.function('numbers')([1, 2]), 'xdsl' in sys.modules)"
    )
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, input=pickle.dumps(f.program))
    assert output.split() == [b"[1.", b"2.]", b"False"]
