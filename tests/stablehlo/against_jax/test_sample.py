"""A few of the probes. `python -m tests.stablehlo.against_jax` runs them all."""

import pytest

pytest.importorskip("jax")

from tests.stablehlo.against_jax import arithmetic, structure
from tests.stablehlo.against_jax.comparison import compare

PROBES = {probe.name: probe for probe in (*arithmetic.PROBES, *structure.PROBES)}
SAMPLE = [
    *("integers-int8", "convert-float32", "random-reparameterized", "erf_inv", "unordered"),
    *("pads-large", "gathers-thin", "convolution-grouped", "pooling-ties", "loops-large"),
    "wrappers",
]


@pytest.mark.parametrize("name", SAMPLE)
def test_agrees_with_jax(name):
    compare(PROBES[name])
