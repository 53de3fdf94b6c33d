"""The kernels under silad and whichever peers are installed."""

from statistics import geometric_mean
from time import perf_counter
from typing import NamedTuple

import numpy as np

from benchmarks.kernels import KERNELS
from benchmarks.timing import fastest, isolated, table
from benchmarks.tools import TOOLS, installed


class Run(NamedTuple):
    first: float
    """Seconds to the first result, imports included."""
    call: float
    numbers: list[np.ndarray]


def run(tool: str, name: str) -> Run:
    arguments, start = KERNELS[name].arguments(), perf_counter()
    call = TOOLS[tool](KERNELS[name], arguments)
    value, gradient = call()
    first = perf_counter() - start
    return Run(first, fastest(call), [np.ravel(np.asarray(x)) for x in (value, *gradient)])


def measure(names: list[str]) -> dict[str, dict[str, Run]]:
    runs = {name: {tool: isolated(run, tool, name) for tool in installed()} for name in names}
    for name, row in runs.items():
        for tool, peer in row.items():
            for ours, theirs in zip(row["silad"].numbers, peer.numbers):
                tolerance = 1e-8 * abs(theirs).max()
                np.testing.assert_allclose(ours, theirs, 0, tolerance, err_msg=f"{name}, {tool}")
    return runs


def report(runs: dict[str, dict[str, Run]]) -> str:
    tools = installed()
    columns = {f"{t} µs": (lambda row, t=t: row[t].call * 1e6, 0) for t in tools}
    if "C" in tools:
        columns["silad / C"] = (lambda row: row["silad"].call / row["C"].call, 2)
    for peer in ("Enzyme", "JAX"):
        if peer in tools:
            columns[f"{peer} / silad"] = (lambda row, t=peer: row[t].call / row["silad"].call, 1)
    for tool in ("silad", "JAX"):
        if tool in tools:
            columns[f"{tool} first, s"] = (lambda row, t=tool: row[t].first, 2)
    rows = [
        [f"`{name}`", *(f"{cell(row):.{digits}f}" for cell, digits in columns.values())]
        for name, row in runs.items()
    ]
    means = (f"{geometric_mean(map(cell, runs.values())):.{d}f}" for cell, d in columns.values())
    return table(["kernel", *columns], [*rows, ["geometric mean", *means]])


def plot(runs: dict[str, dict[str, Run]], path: str) -> None:
    from matplotlib import pyplot, ticker

    tools = [tool for tool in installed() if tool != "C"]
    figure, axes = pyplot.subplots(figsize=(7, 3.8), layout="constrained")
    for tool, marker in zip(tools, "osD"):
        ratios = [row[tool].call / row["C"].call for row in runs.values()]
        axes.scatter(ratios, list(runs), marker=marker, label=tool, zorder=2)
    axes.axvline(1, color="gray", linewidth=1)
    axes.set(xscale="log", xlabel="time of value and gradient / time of the function alone in C")
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.invert_yaxis()
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(tools), frameon=False)
    with pyplot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
