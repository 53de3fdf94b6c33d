"""Modules with very small segments, and derivatives by finite differences of the function alone."""

import os
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import silad
from silad.lowering.abi.records import Context
from silad.lowering.native.jit.context import per_thread
from tests.long_runs import long

POINT = np.array([0.6, -0.4, 0.3, 0.9])
DIRECTION = np.array([0.3, -0.7, 0.5, 0.2])
STEPS = (0, 1, 2, 7, 40)
"""With segments of eight bytes, the last has several levels of them."""


def cases(names, usual):
    """The others are long tests."""
    return [n if n in usual.split() else pytest.param(n, marks=long) for n in names.split()]


@cache
def load(name, segment_bytes=8, **options):
    switches = {"SILAD_SEGMENT_BYTES": str(segment_bytes), "SILAD_CHECK_LEAKS": "1"}
    with mock.patch.dict(os.environ, switches):
        return silad.load(Path(__file__).with_name(name), checkpoint=True, **options)


def differences(f, *others, point=POINT, direction=DIRECTION):
    """The derivative along a direction."""
    ahead, behind = (f(point + h * direction, *others) for h in (1e-6, -1e-6))
    return (ahead - behind) / 2e-6


def assert_close(got, want):
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-7)


def check_gradient(f):
    derivative = silad.value_and_grad(f)
    for steps in STEPS:
        value, gradient = derivative(POINT, steps)
        assert value == f(POINT, steps)
        assert_close(gradient @ DIRECTION, differences(f, steps))


def check_pullback(f):
    """It is called twice, and after its argument has changed."""
    for steps in STEPS:
        point = POINT.copy()
        value, pullback = silad.vjp(f, point, steps)
        point[:] = np.nan
        for seed in (value + 1, -2 * value):
            assert_close(pullback(seed)[0] @ DIRECTION, np.sum(seed * differences(f, steps)))


def check_hessian_product(f):
    gradient = silad.grad(f)
    for steps in STEPS:
        _, product = silad.jvp(gradient, (POINT, steps), (DIRECTION, None))
        assert_close(product, differences(gradient, steps))


def megabytes(f, *arguments):
    """All that the runtime has taken from the C library for one call."""
    per_thread.idle.clear()
    f(*arguments)
    (context,) = per_thread.idle
    assert context[Context.RETAINED_BYTES], "more than a gigabyte is given back at once"
    return context[Context.RETAINED_BYTES] / 1e6
