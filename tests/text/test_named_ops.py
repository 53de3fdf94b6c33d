"""The loops and bodies of named `linalg` ops, against MLIR's own and against NumPy."""

import shutil
import subprocess

import numpy as np
import pytest
from xdsl.dialects import func
from xdsl.ir.affine import AffineDimExpr

import silad
from silad.driver.context import new_context
from silad.mlir_dialects.text.reader import parse_mlir
from silad.passes.analysis.linalg_operands import accesses
from tests.text.named_ops import FIXED_BY_NAME, named_function, usual_element

MLIR_OPT = shutil.which("mlir-opt-19")
NEWER_THAN_19 = {
    f"linalg.conv_2d_{name}" for name in ("nchw_fchw_q", "nhwgc_gfhwc", "nhwgc_gfhwc_q")
}

CASTS = [
    *(("f32", "f64"), ("f64", "f32"), ("i8", "i32"), ("i64", "i8"), ("i1", "i32")),
    *(("i8", "f32"), ("f32", "i16"), ("i1", "i1"), ("complex<f32>", "complex<f32>")),
]


def variants():
    for name, definition in FIXED_BY_NAME.items():
        yield name, usual_element(name), usual_element(name), ""
        # MLIR 19 misplaces a cast in batch_reduce_matmul, and then refuses its own body.
        if definition.axes and "unsigned" not in name and "reduce" not in name:
            yield name, "i8", "i32", ""
    for source, target in CASTS:
        for name in ("linalg.matmul", "linalg.copy"):
            yield name, source, target, "cast = #linalg.type_fn<cast_unsigned>"
        for name in ("linalg.matmul", "linalg.copy", "linalg.fill", "linalg.dot"):
            yield name, source, target, ""
    for name in ("add", "mul", "max", "min"):
        yield f"linalg.{name}", "i1", "i1", ""
    for name in ("add", "sub", "mul", "div"):
        yield f"linalg.{name}", "i32", "i32", ""
        yield f"linalg.{name}", "complex<f64>", "complex<f64>", ""
    yield "linalg.pooling_nchw_max", "f32", "f64", ""
    yield "linalg.conv_2d_nchw_fchw", "f32", "f64", ""
    yield "linalg.fill", "index", "i32", ""


def meaning(function: func.FuncOp):
    """The index of each operand for a step of each loop, and the body as an expression."""
    op = function.body.block.last_op.operands[0].owner
    inputs, outputs = accesses(op)
    maps = [access.map for access in (*inputs, *outputs)]
    count = maps[0].num_dims
    kept = [e.position for e in maps[-1].results if isinstance(e, AffineDimExpr)]
    # The order of the parallel loops does not matter. That of a sum does.
    loops = kept + [loop for loop in range(count) if loop not in kept]
    steps = [[m.eval([int(n == loop) for n in range(count)], []) for m in maps] for loop in loops]

    def expression(value):
        if value in op.regions[0].block.args:
            return value.index
        operands = [*map(expression, value.owner.operands)]
        return value.owner.name, value.type, value.owner.properties.get("value"), operands

    return steps, expression(op.regions[0].block.last_op.operands[0])


@pytest.mark.skipif(not MLIR_OPT, reason="needs mlir-opt-19")
@pytest.mark.parametrize("option", ["--linalg-generalize-named-ops", "--mlir-print-op-generic"])
def test_as_mlir_builds_them(option):
    cases = [case for case in variants() if case[0] not in NEWER_THAN_19]
    text = "".join(
        named_function(*case)[0].replace("func.func @", f"func.func @f{place}_")
        for place, case in enumerate(cases)
    )
    done = subprocess.run([MLIR_OPT, option], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    ours, theirs = (parse_mlir(new_context(), each, "named").ops for each in (text, done.stdout))
    for case, read, built in zip(cases, ours, theirs, strict=True):
        # MLIR folds a generic that only copies.
        if built.body.block.last_op.operands[0] not in built.args:
            assert meaning(read) == meaning(built), case


def compiled(name, *types):
    return silad.loads(named_function(f"linalg.{name}", *types)[0], "mlir")[name]


def test_the_sum_of_booleans_is_their_disjunction():
    a, b = np.array([[1, 1], [0, 1]], bool), np.array([[1, 0, 0], [1, 0, 1]], bool)
    assert np.array_equal(compiled("matmul", "i1", "i1")(a, b, np.zeros((2, 3), bool)), a @ b)


def test_unsigned_casts():
    f = compiled("copy", "i8", "f32", "cast = #linalg.type_fn<cast_unsigned>")
    source = np.array([[-1, 2, -128], [0, 127, -2]], np.int8)
    assert np.array_equal(f(source, np.zeros((2, 3), np.float32)), source.view(np.uint8))


def test_pooling_converts_its_input_and_has_a_derivative():
    f = compiled("pooling_ncw_max", "f32", "f64")
    x = np.random.default_rng(0).uniform(1, 2, (3, 2, 4)).astype(np.float32)
    value, pullback = silad.vjp(f, x, np.zeros(2, np.float32), np.zeros((3, 2, 2)))
    windows = x.reshape(3, 2, 2, 2)
    assert np.array_equal(value, windows.max(-1))
    chosen = windows == windows.max(-1, keepdims=True)
    assert np.array_equal(pullback(np.ones((3, 2, 2)))[0], chosen.reshape(x.shape))
