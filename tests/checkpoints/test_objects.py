"""Checkpoints of Swift, whose state is in arrays, objects, closures and globals."""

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
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

STEPPERS, EFFECTS = "steppers.swift", "effects.swift"
NAMES = """
    inPlace replaced untilSettled grid objects capturedAndGlobal shortThenLong tree mutual uneven
    tail downAndUp
"""


@pytest.mark.parametrize("name", cases(NAMES, usual="mutual"))
def test_gradient(name):
    check_gradient(load(STEPPERS)[name])


@pytest.mark.parametrize("name", cases(NAMES, usual="inPlace"))
def test_a_later_pullback(name):
    check_pullback(load(STEPPERS)[name])


@pytest.mark.parametrize("name", cases(NAMES, usual=""))
def test_forward_over_reverse(name):
    check_hessian_product(load(STEPPERS)[name])


@pytest.mark.parametrize("name", cases(NAMES, usual="replaced"))
def test_segments_of_a_real_size_bound_the_memory(name):
    f = load(STEPPERS, segment_bytes=1 << 14)[name]
    point = np.resize(POINT, 50)
    steps = {
        "replaced": 10_000,
        "shortThenLong": 10**6,
        "uneven": 10**6,
        "mutual": 10**5,
        "downAndUp": 3000,
    }.get(name, 20_000)
    assert megabytes(silad.grad(f), point, steps) < 12


def test_random_numbers_are_drawn_and_printed_once(capfd):
    value, gradient = silad.value_and_grad(load(EFFECTS)["noisy"])(POINT, 40)
    lines = np.loadtxt(capfd.readouterr().out.splitlines())
    assert lines[:, 0].tolist() == list(range(40))
    u, slopes = POINT, np.ones(4)
    for _, gain, shift in lines:
        u, slopes = np.sin(gain * u + shift), slopes * gain * np.cos(gain * u + shift)
    np.testing.assert_allclose([value, *gradient], [u.sum(), *slopes], rtol=1e-10)


@long
def test_a_file_is_read_and_written_once(tmp_path):
    path, logged = tmp_path / "log", load(EFFECTS)["logged"]

    def afresh(f, point):
        path.write_text("")
        return f(point, 9, str(path))

    gradient = afresh(silad.grad(logged), POINT)
    assert path.read_text() == "." * 9
    assert_close(gradient @ DIRECTION, differences(lambda point: afresh(logged, point)))


@long
def test_each_deinit_runs_once_and_in_order(capfd):
    f = load(EFFECTS)["mortal"]
    f(POINT, 20)
    expected = capfd.readouterr().out
    gradient = silad.grad(f)(POINT, 20)
    assert capfd.readouterr().out == expected
    assert_close(gradient @ DIRECTION, differences(f, 20))


@long
@pytest.mark.parametrize("name", ["registered", "forces"])
def test_other_derivatives_inside_a_step(name):
    check_gradient(load(EFFECTS)[name])


@long
def test_two_pullbacks_are_alive_at_once():
    module = load(EFFECTS)
    assert_close(module["pullbacks"](POINT, 30) @ DIRECTION, differences(module["twice"], 30))


@long
def test_a_trap_leaves_no_segment_open():
    gradient = silad.grad(f := load(EFFECTS)["overrun"])
    with pytest.raises(silad.TrapError, match="Index out of range"):
        gradient(POINT, 50)
    assert_close(gradient(POINT, 30) @ DIRECTION, differences(f, 30))


@long
def test_a_pullback_that_changes_the_state_traps():
    with pytest.raises(silad.TrapError, match=r"effects.swift:\d+:5: .* registered pullback"):
        silad.grad(load(EFFECTS)["tallied"])(POINT, 40)


@long
def test_threads_over_rows_that_change_later():
    f = load(EFFECTS, threads=2)["layers"]
    assert_close(silad.grad(f)(POINT, 6) @ DIRECTION, differences(f, 6))


def test_the_early_order_refuses_a_loop():
    message = r"effects.swift:\d+:5: error: cannot checkpoint this loop: the early order"
    with pytest.raises(silad.NotDifferentiableError, match=message):
        silad.grad(load(EFFECTS, order="early")["power"])(2.0, 3)
