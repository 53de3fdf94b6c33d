"""What derivatives keep of objects, in each mode, and what `silad explain` says of that."""

import json
from functools import cache
from pathlib import Path

import pytest

import silad
from silad.cli import main

SOURCE = Path(__file__).with_name("programs.mlir")
ARRAY = 300 * 8
X, STEPS = 0.3, 5

load = cache(silad.load)


def closed_form(name: str) -> tuple[float, float]:
    """The first two derivatives."""
    if name == "linear":
        factor = 0.999 ** (2 * STEPS)
        return 2 * factor * X, 2 * factor
    x, slope, curvature = X, 1.0, 0.0
    for _ in range(STEPS):
        curvature = (1 - 2 * x) * curvature - 2 * slope * slope
        slope *= 1 - 2 * x
        x *= 1 - x
    return slope, curvature


def explained(name: str, capsys: pytest.CaptureFixture[str], *options: str) -> str:
    assert main(["explain", str(SOURCE), name, *options]) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("name", ["linear", "nonlinear", "recursive"])
def test_all_modes_agree_with_the_closed_form(name):
    f, (slope, curvature) = load(SOURCE)[name], closed_form(name)
    _, pullback = silad.vjp(f, X, STEPS)
    assert [pullback(seed)[0] for seed in (1.0, 2.0)] == pytest.approx([slope, 2 * slope])
    assert silad.grad(silad.grad(f))(X, STEPS) == pytest.approx(curvature)


def test_shadows_of_forward_mode_die_with_their_objects(bytes_per_step):
    def tangent(steps):
        return silad.jvp(load(SOURCE)["nonlinear"], (X, steps), (1.0, None))[1]

    assert tangent(STEPS) == pytest.approx(closed_form("nonlinear")[0])
    assert bytes_per_step(tangent) < 8


def test_a_hessian_product_keeps_no_linear_state(bytes_per_step):
    def product(steps):
        return silad.hvp(load(SOURCE)["linear"], (X, steps), (1.0, None))

    assert product(STEPS) == pytest.approx(closed_form("linear")[1])
    assert bytes_per_step(product) < ARRAY / 10


@pytest.mark.parametrize(
    ("name", "most"), [("linear", 128), ("nonlinear", 1.2 * ARRAY), ("buffered", 1.2 * ARRAY)]
)
def test_explain_accounts_for_an_iteration(name, most, bytes_per_step, capsys):
    gradient = silad.grad(load(SOURCE)[name])
    assert gradient(X, STEPS) == pytest.approx(closed_form(name)[0])
    loop = json.loads(explained(name, capsys, "--json"))["loops"][0]
    claimed = loop["total_per_iteration"]
    assert claimed < most
    assert 0.95 * claimed < bytes_per_step(lambda steps: gradient(X, steps)) < 2.1 * claimed


def test_explain_accounts_for_a_call(bytes_per_step, capsys):
    gradient = silad.grad(load(SOURCE)["recursive"])
    assert gradient(X, STEPS) == pytest.approx(closed_form("recursive")[0])
    report = json.loads(explained("recursive", capsys, "--json"))
    (call,) = (f for f in report["functions"] if f["name"] == "recursive")
    # Each step is one call at a leaf of the tree, and one inside it. Only the leaf has an array.
    (header,) = (item for item in call["taped"] if item["type"] == "an object's header")
    claimed = 2 * call["bytes_per_call"] - header["bytes"]
    assert claimed < ARRAY / 10
    assert 0.95 * claimed < bytes_per_step(lambda steps: gradient(X, steps)) < 2.1 * claimed


def test_explain_names_shadows_and_checkpoints(capsys):
    assert "a shadow of each" in explained("nonlinear", capsys)
    assert "a copy of the state" in explained("nonlinear", capsys, "--checkpoint")
