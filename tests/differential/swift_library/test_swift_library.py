"""A sample of the probes. `python -m tests.differential.swift_library` runs them all."""

from random import Random

from tests.differential.swift_library.comparison import differences, reached_by, unreached
from tests.differential.swift_library.probes import read_probes
from tests.marks import needs_swiftc

pytestmark = needs_swiftc


def test_a_sample_prints_what_swiftc_prints():
    random = Random(0)
    probes = random.sample(read_probes(random), 16)
    assert not list(differences(probes, 40, random))


def test_every_library_function_has_a_probe():
    assert unreached(reached_by(read_probes(Random(0)))) == []
