import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.marks import needs_swiftc
from tests.random_programs import swiftc_check
from tests.random_programs.mlir_check import Case
from tests.random_programs.planted_faults import FAULTS, ROOT
from tests.random_programs.swift_check import Batch


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=False))
def test_mlir_derivatives_match_dual_numbers(source):
    Case(source).check()


@needs_swiftc
def test_swift_derivatives_match_dual_numbers(tmp_path):
    for check in Batch([random.Random(seed) for seed in range(10)], tmp_path).checks():
        check()


@needs_swiftc
def test_derivatives_that_swiftc_compiles_match_dual_numbers(tmp_path):
    for check in swiftc_check.Batch([random.Random(seed) for seed in range(3)], tmp_path).checks():
        check()


@pytest.mark.parametrize("seed", range(4))
def test_derivatives_match_those_of_jax(seed):
    pytest.importorskip("jax")
    from tests.random_programs import jax_check

    jax_check.Case(random.Random(seed)).check()


@pytest.mark.parametrize("seed", [1, 4, 5, 13])
def test_jacobians_and_batches_match_those_of_jax(seed):
    pytest.importorskip("jax")
    from tests.random_programs import jacobian_check

    jacobian_check.Case(random.Random(seed)).check()


def test_each_fault_can_still_be_planted():
    missing = [name for name, _, file, text, _ in FAULTS if text not in (ROOT / file).read_text()]
    assert not missing
