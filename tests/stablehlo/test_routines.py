"""Factorizations, solves and the FFT, against SciPy and NumPy, and against finite differences."""

import numpy as np
import pytest
from scipy import linalg

import silad

ELEMENTS = {"float64": "f64", "complex128": "complex<f64>", "int32": "i32"}


def type_of(array):
    return f"tensor<{''.join(f'{n}x' for n in array.shape)}{ELEMENTS[array.dtype.name]}>"


def function(op, arguments, results, kept=None):
    """`op` has `{}` for its operands."""
    names = [f"%x{index}" for index in range(len(arguments))]
    inputs, outputs = ([*map(type_of, arrays)] for arrays in (arguments, results))
    parameters = ", ".join(f"{name}: {type}" for name, type in zip(names, inputs))
    kept = kept or range(len(results))
    returned = ", ".join(f"%y#{index}" for index in kept)
    types = ", ".join(outputs[index] for index in kept)
    inputs, outputs = ", ".join(inputs), ", ".join(outputs)
    source = f"""
    func.func @f({parameters}) -> ({types}) {{
      %y:{len(results)} = {op.replace("{}", ", ".join(names), 1)} : ({inputs}) -> ({outputs})
      return {returned} : {types}
    }}"""
    return silad.loads(source, "mlir")["f"]


def check(op, arguments, *results, order=1):
    f = function(op, arguments, results)
    got = f(*arguments)
    for mine, theirs in zip(got if len(results) > 1 else [got], results):
        np.testing.assert_allclose(mine, theirs, atol=1e-12)
    silad.check_grads(f, arguments, order)


def numbers(shape, is_complex):
    real, imaginary = np.random.default_rng(1).normal(size=(2, *shape))
    return real + 1j * imaginary if is_complex else real


def lapack(name, options, operands, results):
    def layouts(ranks):
        orders = {0: "", 1: "[0]", 2: "[0, 1]"}
        return ", ".join(f"dense<{orders[rank]}> : tensor<{rank}xindex>" for rank in ranks)

    letters = ", ".join(f"{key} = {ord(letter)} : ui8" for key, letter in options.items())
    return (
        f"stablehlo.custom_call @lapack_{name}_ffi({{}}) {{mhlo.backend_config = {{ {letters} }}, "
        f"operand_layouts = [{layouts(operands)}], result_layouts = [{layouts(results)}]}}"
    )


def test_cholesky_of_a_stack():
    root = numbers((2, 3, 3), True)
    a = root @ root.conj().mT + np.eye(3)
    check("stablehlo.cholesky {}, lower = true", [np.tril(a)], np.linalg.cholesky(a))


def test_cholesky_keeps_the_other_triangle_and_reports_failure():
    a = np.array([[4.0, 2.0], [7.0, 3.0]])
    op, want = lapack("dpotrf", {"uplo": "U"}, [2], [2, 0]), np.array([[2, 1], [7, 2**0.5]])
    check(op, [a], want, np.array(0, np.int32))
    assert function(op, [a], [want, np.array(0, np.int32)])([[1, 2], [2, 1]])[1] == 2


@pytest.mark.parametrize(("shape", "is_complex"), [((4, 2), True), ((2, 4), False)])
def test_lu(shape, is_complex):
    a = numbers(shape, is_complex)
    packed, pivots, status = linalg.get_lapack_funcs("getrf", [a])(a)
    op = lapack("zgetrf" if is_complex else "dgetrf", {}, [2], [2, 1, 0])
    check(op, [a], packed, pivots + 1, np.array(status, np.int32))


def test_solve_on_the_right_with_the_adjoint():
    a, b = numbers((3, 3), True), numbers((2, 3), True)
    op = lapack("ztrsm", {"diag": "U", "side": "R", "trans_x": "C", "uplo": "L"}, [2, 2], [2])
    check(op, [a, b], b @ np.linalg.inv(np.tril(a, -1) + np.eye(3)).conj().T)


@pytest.mark.parametrize(
    ("kind", "lengths", "shape", "oracle"),
    [
        ("FFT", [12], (2, 12), np.fft.fft),
        ("IFFT", [11], (11,), np.fft.ifft),
        ("RFFT", [3, 5], (3, 5), np.fft.rfft2),
        ("IRFFT", [2, 6], (2, 4), np.fft.irfft2),
    ],
)
def test_fft(kind, lengths, shape, oracle):
    x = numbers(shape, kind != "RFFT")
    check(f"stablehlo.fft {{}}, type = {kind}, length = {lengths}", [x], oracle(x))


def test_a_row_major_call_of_lapack_is_refused():
    a, op = np.eye(2), lapack("dpotrf", {"uplo": "U"}, [2], [2, 0]).replace("[0, 1]", "[1, 0]")
    with pytest.raises(silad.CompileError, match="3:7: error: .* needs column-major layouts"):
        function(op, [a], [a, np.array(0, np.int32)])(a)


def test_tridiagonal_solve_with_a_zero_on_the_diagonal():
    below, middle, above = np.array([[0.0, 2, 3], [0, 1, 4], [5, 6, 0]])
    sides = numbers((3, 1), False)
    matrix = np.diag(below[1:], -1) + np.diag(middle) + np.diag(above[:-1], 1)
    arguments, status = [below, middle, above, sides], np.array(0, np.int32)
    op = lapack("dgtsv", {}, [1, 1, 1, 2], [1, 1, 1, 2, 0])
    f = function(op, arguments, [*arguments, status], kept=[3])
    np.testing.assert_allclose(f(*arguments), np.linalg.solve(matrix, sides))
