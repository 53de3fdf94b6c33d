"""Canonical SIL that needs no swiftc, against closed forms."""

import math
from pathlib import Path

import pytest

import silad

X, Y = 1.75, 0.5
FUNCTIONS = {
    "globals": (2.5 * X * Y + 0.5 * X, 2.5 * Y + 0.5, 2.5 * X),
    "loop": (X * Y**3, Y**3, 3 * X * Y**2),
    "selected": (X * X, 2 * X, 0),
    "lanes": (X * X * Y + Y * Y, 2 * X * Y, X * X + 2 * Y),
    "on_stack": (X * Y, Y, X),
    "taken": (X * Y * Y, Y * Y, 2 * X * Y),
    "two_names": (X * Y, Y, X),
}
FLOAT_BUILTINS = {
    "frem_FPIEEE64(%x, %y)": (0.25, 1, -3),
    "int_maxnum_FPIEEE64(%x, %y)": (X, 1, 0),
    "int_minnum_FPIEEE64(%x, %y)": (Y, 0, 1),
    "int_pow_FPIEEE64(%x, %y)": (X**Y, Y * X ** (Y - 1), X**Y * math.log(X)),
    "int_sqrt_FPIEEE64(%x)": (X**0.5, 0.5 / X**0.5, 0),
    "int_tanh_FPIEEE64(%y)": (math.tanh(Y), 0, math.cosh(Y) ** -2),
}


def by_hand():
    return silad.load(Path(__file__).with_name("by_hand.sil"))


def of_builtin(call, operand, result):
    name, _, operands = call.partition("(")
    text = f"""sil_stage canonical
    sil @f : $@convention(thin) ({operand}, {operand}) -> {result} {{
    bb0(%x : ${operand}, %y : ${operand}):
      %0 = builtin "{name}"({operands} : ${result}
      return %0
    }}
    """
    return silad.loads(text, "sil")["f"]


def assert_both_modes(function, value, by_x, by_y):
    found, gradient = silad.value_and_grad(function, (0, 1))(X, Y)
    assert (found, *gradient) == pytest.approx((value, by_x, by_y))
    assert silad.jvp(function, (X, Y), (2.0, 3.0))[1] == pytest.approx(2 * by_x + 3 * by_y)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name):
    assert_both_modes(by_hand()[name], *FUNCTIONS[name])


@pytest.mark.parametrize("call", FLOAT_BUILTINS)
def test_float_builtin(call):
    function = of_builtin(call, "Builtin.FPIEEE64", "Builtin.FPIEEE64")
    assert_both_modes(function, *FLOAT_BUILTINS[call])


@pytest.mark.parametrize(
    ("kind", "fitting", "others"),
    [
        ("s_to_s", (-128, 127), (-129, 128)),
        ("s_to_u", (0, 255), (-1, 256)),
        ("u_to_s", (0, 127), (-1, 128)),
        ("u_to_u", (0, 255), (-1, 256)),
    ],
)
def test_checked_truncation(kind, fitting, others):
    call = f"{kind}_checked_trunc_Int64_Int8(%x)"
    truncate = of_builtin(call, "Builtin.Int64", "(Builtin.Int8, Builtin.Int1)")
    found = [truncate(number, 0) for number in (*fitting, *others)]
    assert [bool(overflows) for _, overflows in found] == [False, False, True, True]
    assert [int(low) % 256 for low, _ in found] == [n % 256 for n in (*fitting, *others)]


def test_an_unknown_builtin_is_refused_by_name():
    with pytest.raises(silad.CompileError, match=r":4:\d+: .*'int_mystery_Int64'"):
        of_builtin("int_mystery_Int64(%x)", "Builtin.Int64", "Builtin.Int64")(1, 2)


def test_a_number_that_goes_through_bits_has_a_value_and_no_derivative():
    function = by_hand()["through_bits"]
    assert function(X) == -X
    with pytest.raises(silad.NotDifferentiableError, match="reinterpreted as bits"):
        silad.grad(function)(X)


def test_an_inlined_check_traps_with_its_message():
    function = by_hand()["checked"]
    assert function(4) == 4
    with pytest.raises(silad.TrapError, match="No luck: No luck"):
        function(-4)
