"""Checks a JAX function's text, value and derivatives against JAX itself."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from jax._src.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir

import silad
from silad.driver.context import new_context
from silad.mlir_dialects.text.printer import print_mlir
from silad.mlir_dialects.text.reader import parse_mlir

_TOLERANCE = {"float64": 1e-11, "float32": 3e-5, "float16": 4e-3, "bfloat16": 3e-2}


class Probe(NamedTuple):
    name: str
    function: Callable
    arguments: tuple
    has_slopes: bool = True


def normal(*shape, dtype=np.float64, seed=0):
    rng = np.random.default_rng([seed, *shape])
    values = rng.normal(size=shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * rng.normal(size=shape)
    return np.asarray(values).astype(dtype)


def _is_inexact(array):
    return jax.numpy.issubdtype(array.dtype, np.inexact)


def _tolerance(array):
    return _TOLERANCE[jax.numpy.finfo(array.dtype).dtype.name]


def _wide(array):
    return np.asarray(array).astype(np.complex128 if np.iscomplexobj(array) else np.float64)


def _as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def _assert_agree(what, found, expected):
    for position, (ours, theirs) in enumerate(zip(_as_tuple(found), expected, strict=True)):
        if theirs.dtype == jax.dtypes.float0:
            continue
        assert np.shape(ours) == theirs.shape, f"{what} {position} has shape {np.shape(ours)}"
        if _is_inexact(theirs):
            tolerance, ours, theirs = _tolerance(theirs), _wide(ours), _wide(theirs)
            is_right = np.isclose(ours, theirs, tolerance, tolerance, equal_nan=True)
        else:
            ours, theirs = np.asarray(ours), np.asarray(theirs)
            is_right = ours == theirs
        wrong = ~is_right
        assert not wrong.any(), (
            f"{what} {position} at {np.argwhere(wrong)[:6].tolist()} "
            f"is {ours[wrong][:6]}, not {theirs[wrong][:6]}"
        )


def _generic_form(text):
    with make_ir_context():
        return ir.Module.parse(text).operation.get_asm(print_generic_op_form=True)


def _assert_reads_back(text):
    """Both forms, read and printed by us, mean to StableHLO's own parser what they did before."""
    expected = _generic_form(text)
    for form, exact in ((text, True), (expected, False)):
        printed = print_mlir(parse_mlir(new_context(), form, "probe"), exact=exact)
        found = _generic_form(printed)
        for ours, theirs in zip(found.splitlines(), expected.splitlines(), strict=True):
            # xDSL leaves out empty lists of attributes.
            assert ours == theirs or "func.func" in ours, f"printed {ours} for {theirs}"


def _inner_product(cotangents, tangents):
    pairs = [(v, t) for v, t in zip(cotangents, tangents, strict=True) if v is not None]
    terms = np.concatenate([(_wide(v).conj() * _wide(t)).real.ravel() for v, t in pairs])
    return terms.sum(), np.abs(terms).sum()


def _directions(arrays, seed):
    return [
        normal(*x.shape, dtype=x.dtype, seed=seed + position) if _is_inexact(x) else None
        for position, x in enumerate(arrays)
    ]


@jax.enable_x64(True)
def compare(probe: Probe) -> None:
    arguments = [np.asarray(x) for x in probe.arguments]
    function = jax.jit(lambda *x: jax.tree.leaves(probe.function(*x)), keep_unused=True)
    lowered = function.lower(*arguments)
    _assert_reads_back(lowered.as_text())
    ours = silad.loads(lowered.as_text(debug_info=True), language="mlir")["main"]
    if not probe.has_slopes:
        return _assert_agree("result", ours(*arguments), function(*arguments))

    tangents = _directions(arguments, 100)
    theirs = [
        np.zeros(x.shape, jax.dtypes.float0) if t is None else t
        for x, t in zip(arguments, tangents)
    ]
    values, slopes = jax.jit(lambda x, t: jax.jvp(function, x, t))(arguments, theirs)
    found = silad.jvp(ours, arguments, tangents)
    _assert_agree("result", found[0], values)
    _assert_agree("tangent", found[1], slopes)

    # JAX has no reverse mode for some of these, so the pullback is held against its forward mode.
    cotangents = _directions(values, 200)
    value, pullback = silad.vjp(ours, *arguments)
    _assert_agree("result beside a pullback", value, values)
    adjoints = pullback(tuple(cotangents) if len(cotangents) > 1 else cotangents[0])
    forward, size = _inner_product(cotangents, slopes)
    backward, _ = _inner_product(adjoints, tangents)
    tolerance = max(_tolerance(x) for x in (*arguments, *values) if _is_inexact(x))
    assert abs(forward - backward) <= tolerance * size, (
        f"the pullback gives {backward}, not {forward}"
    )
