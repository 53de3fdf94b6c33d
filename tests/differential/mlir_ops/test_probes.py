"""A seeded sample of the probes. `python -m tests.differential.mlir_ops` runs them all."""

import random
import re

import pytest

import silad
from tests.differential.mlir_ops import upstream
from tests.differential.mlir_ops.batch import Batch
from tests.differential.mlir_ops.check import AS_WRITTEN, BATCH_SIZE, draw, faults
from tests.differential.mlir_ops.probes import PROBES
from tests.differential.mlir_ops.probes.refused import REFUSED


@pytest.mark.skipif(upstream.MLIR_OPT is None, reason="needs mlir-opt-19")
def test_a_sample_agrees_with_upstream():
    sample = random.Random(0).sample(PROBES, BATCH_SIZE)
    assert list(faults(sample, seed=0)) == []


def test_a_sample_agrees_with_oracles_of_its_own():
    probes = random.Random(0).sample([probe for probe in PROBES if probe.instead], BATCH_SIZE)
    assert list(faults(probes, seed=0, ways=[AS_WRITTEN])) == []


@pytest.mark.parametrize(
    "probe", REFUSED, ids=lambda probe: re.findall(r"\w+\.\w+", probe.body)[-1]
)
def test_what_cannot_run_is_refused_with_its_position(probe):
    batch = Batch([draw(probe, seed=0)])
    with pytest.raises(silad.CompileError, match=r"^<string>:\d+:\d+: error: (?!internal)"):
        batch.run(silad.loads(batch.text(), "mlir")["batch"])
