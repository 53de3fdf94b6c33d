"""Timing a call, and running a measurement in a process of its own."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter


def fastest(call: Callable[[], object], seconds: float = 0.5, batch: int = 1) -> float:
    """The least time of one call. Other work on the machine can only add to a time."""
    times, deadline = [], perf_counter() + seconds
    while len(times) < 5 or perf_counter() < deadline:
        start = perf_counter()
        for _ in range(batch):
            call()
        times.append((perf_counter() - start) / batch)
    return min(times)


def _prepare(cores: int) -> None:
    os.environ["SILAD_CACHE"] = "off"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])


def isolated(measure: Callable, *arguments, cores: int = 1):
    """In a new process, nothing is imported, compiled or cached yet."""
    with ProcessPoolExecutor(1, get_context("spawn"), _prepare, (cores,)) as pool:
        return pool.submit(measure, *arguments).result()


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
