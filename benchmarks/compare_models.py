"""The programs of `models.py` under JAX, and under silad from the StableHLO that JAX prints."""

from statistics import geometric_mean
from time import perf_counter

import numpy as np

from benchmarks.timing import fastest, isolated, table
from benchmarks.tools import configured_jax

TOLERANCES = {"float32": 1e-3, "float64": 1e-8}


def _timed(start: float, call) -> tuple[float, float, np.ndarray]:
    """Seconds to the first result and for each one, and its numbers."""
    result = call()
    first = perf_counter() - start
    parts = (result[0], *result[1]) if isinstance(result, tuple) else (result,)
    return first, fastest(call), np.concatenate([np.ravel(part) for part in parts])


def with_jax(name: str) -> tuple[tuple, tuple[float, float, np.ndarray]]:
    """What silad is given, and JAX's run."""
    jax = configured_jax()
    from benchmarks.models import MODELS

    function, shapes, dtype, kind, wrt = MODELS[name]
    random = np.random.default_rng(0)
    arguments = [random.uniform(-0.5, 0.5, shape).astype(dtype) for shape in shapes]
    placed, start = jax.device_put(arguments), perf_counter()
    derivative = jax.jit(getattr(jax, kind)(function, wrt))
    run = _timed(start, lambda: jax.block_until_ready(derivative(*placed)))
    return (jax.jit(function).lower(*placed).as_text(), kind, wrt, arguments), run


def with_silad(text: str, kind: str, wrt, arguments: list, threads: int):
    start = perf_counter()
    import silad

    function = silad.loads(text, "mlir", fastmath=True, threads=threads)["main"]
    derivative = getattr(silad, kind)(function, wrt)
    return _timed(start, lambda: derivative(*arguments))


def measure(name: str, threads: int) -> tuple[float, float, float, float]:
    task, (their_first, theirs, expected) = isolated(with_jax, name, cores=threads)
    first, ours, numbers = isolated(with_silad, *task, threads, cores=threads)
    tolerance = TOLERANCES[expected.dtype.name] * np.linalg.norm(expected[1:])
    assert np.linalg.norm(numbers - expected) <= tolerance, f"{name} differs from JAX"
    return theirs, ours, their_first, first


def report() -> str:
    from benchmarks.models import MODELS

    figures: dict[str, list[float]] = {}
    for name, model in MODELS.items():
        theirs, ours, *firsts = measure(name, 1)
        theirs_on_two, ours_on_two, *_ = measure(name, 2)
        label = f"`{name}`" + f", `{model.derivative}`" * (model.derivative != "value_and_grad")
        ratios = theirs / ours, theirs_on_two / ours_on_two
        figures[label] = [theirs * 1e3, ours * 1e3, *ratios, *firsts]
    figures["geometric mean"] = [geometric_mean(column) for column in zip(*figures.values())]
    header = ["model", "JAX ms", "silad ms", "JAX / silad", "on two cores"]
    rows = [
        [name, *(f"{x:.{digits}f}" for x, digits in zip(row, (2, 2, 2, 2, 1, 1)))]
        for name, row in figures.items()
    ]
    return table([*header, "JAX first, s", "silad first, s"], rows)
