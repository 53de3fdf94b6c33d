"""`max()` and `min()` of arrays that span several of the blocks of `ad-skim-searches`."""

import numpy as np
import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = """
public func spread(_ x: [Double]) -> Double { 2 * (x.max() ?? 5) - (x.map { $0 * 3 }.min() ?? 7) }
"""


@pytest.fixture(scope="module")
def spread(tmp_path_factory: pytest.TempPathFactory):
    path = tmp_path_factory.mktemp("searches") / "spread.swift"
    path.write_text(SOURCE)
    return silad.value_and_grad(silad.load(path)["spread"])


@pytest.mark.parametrize("count", [1, 255, 256, 257, 1000])
@pytest.mark.parametrize("order", ["rising", "falling", "tied"])
def test_ties_share_the_slope(spread, count: int, order: str):
    x = np.arange(count, dtype=float)
    x = {"rising": x, "falling": -x, "tied": x * 7 % 300}[order]
    top, bottom = x == x.max(), x == x.min()
    value, gradient = spread(x)
    assert value == 2 * x.max() - 3 * x.min()
    assert gradient == pytest.approx(2 * top / top.sum() - 3 * bottom / bottom.sum())


def test_nothing_to_search(spread):
    assert spread(np.zeros(0))[0] == 3


def test_only_a_leading_nan_wins(spread):
    x = np.arange(600.0)
    x[256] = np.nan
    assert spread(x)[0] == 2 * 599
    x[0] = np.nan
    assert np.isnan(spread(x)[0])
