"""What swiftc's binary is no oracle for: stopped derivatives, entry points and refusals."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import silad
from silad.lowering.swift_base.model.literals import rounded
from tests.marks import needs_swiftc


@pytest.fixture(scope="module")
def module():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILAD_CHECK_LEAKS", "1")
        yield silad.load(Path(__file__).with_name("semantics.swift"))


@needs_swiftc
def test_no_derivative_properties_are_constants(module):
    x = 3.0
    factor = 2 * x + x * x + x + x
    assert silad.value_and_grad(module["noDerivative"])(x) == (x * factor, factor)


@needs_swiftc
@pytest.mark.parametrize(
    ("name", "value", "slope"),
    [
        ("frozenAndNot", 27, 18),
        ("frozenInCalls", 51, 19),
        ("frozenArrays", 69, 13),
        ("frozenCaptures", 108, 63),
        ("frozenBoxes", 18, 6),
        ("frozenComposed", 81, 27),
        ("otherConstants", 81, 27),
    ],
)
def test_what_lies_behind_a_no_derivative_reference_is_constant(module, name, value, slope):
    assert silad.value_and_grad(module[name])(3.0) == (value, slope)


@needs_swiftc
def test_a_frozen_reference_that_is_stored_has_a_value_but_no_derivative(module):
    assert module["frozenAndStored"](3.0) == 9.0
    with pytest.raises(silad.NotDifferentiableError, match=r"swift:\d+:\d+: .*@noDerivative"):
        silad.grad(module["frozenAndStored"])(3.0)


@needs_swiftc
def test_without_derivative_reaches_into_arrays(module):
    assert silad.grad(module["stopped"])(3.0) == 81.0


@needs_swiftc
def test_arrays_that_share_storage_have_their_own_gradients(module):
    stiffness, near, far = module["classGradient"](2.0)
    assert (stiffness, list(near), list(far)) == (9.0, [12.0], [1.0])
    assert np.array_equal(module["sharedArguments"]([2.0, 5.0]), [[5.0, 0.0], [0.0, 2.0]])


@needs_swiftc
def test_an_instance_cannot_be_differentiated_by_twice(module):
    assert module["twoInstances"](3.0, False) == 18.0
    with pytest.raises(silad.TrapError, match="same instance of 'Weight' twice"):
        module["twoInstances"](3.0, True)


@needs_swiftc
def test_tangents_of_nil_and_of_wrapped_properties(module):
    assert module["tangentOfNil"](None)
    assert not module["tangentOfNil"]([1.0])
    assert module["wrapped"](2.0) == 12.0


@needs_swiftc
def test_inout_parameters_are_further_results_and_an_error_traps(module):
    pay = module["Account.pay(_:count:)"]
    assert pay(1.0, 4, {"balance": 3.0}) == (True, 5, {"balance": 2.0})
    with pytest.raises(silad.TrapError, match="thrown and not caught"):
        pay(9.0, 4, {"balance": 3.0})
    assert module["forced"](1.0)
    with pytest.raises(silad.TrapError, match="'try!'"):
        module["forced"](9.0)


@needs_swiftc
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("endlessSpecialization", "ever new generic arguments"),
        ("convertedTuple", "a cast from"),
        ("convertedRows", "a cast from"),
        ("extended", "Float80"),
    ],
)
def test_refusals_have_a_position_and_a_reason(module, name: str, message: str):
    with pytest.raises(silad.SiladError, match=rf"semantics.swift:\d+:\d+: error: .*{message}"):
        module[name](1)


@needs_swiftc
def test_a_tangent_with_other_names_follows_its_move(module):
    assert module["byRenamedTangent"](3.0) == 6


@needs_swiftc
def test_a_function_of_a_script_initializes_the_constants_that_it_reads(tmp_path: Path):
    script = tmp_path / "main.swift"
    script.write_text(
        "let rate = 2 * 1.5\n"
        "let table = [rate, 1].map { $0 * rate }\n"
        "var level = 3.0\n"
        "func fixed(_ x: Double) -> Double { x * rate * table[0] }\n"
        "func changing(_ x: Double) -> Double { x * level }\n"
        "print(fixed(1), changing(1))\n"
    )
    module = silad.load(script)
    assert silad.grad(module["fixed"])(1.0) == 27.0
    with pytest.raises(silad.CompileError, match="'level' is initialized by top-level code"):
        module["changing"](1.0)


def test_checked_in_sil_runs_without_swiftc():
    path = Path(__file__).parents[1] / "filecheck" / "lowering" / "sil_to_core" / "sil_to_core.sil"
    module = silad.load(path)
    assert silad.value_and_grad(module["power"])(2.0, 5) == (32.0, 80.0)
    chosen = silad.grad(module["chosen"], argnums=(0, 1))
    assert chosen(3.0, 5.0, True) == (5.0, 3.0)
    assert chosen(3.0, 5.0, False) == (6.0, 0.0)


def test_literals_are_rounded_once():
    just_above_a_tie = 1 + Fraction(1, 2**24) + Fraction(1, 2**60)
    assert rounded(just_above_a_tie, "f32") == 1 + 2.0**-23
    assert rounded(Fraction(1, 10), "f64") == 0.1
    assert rounded(Fraction(3, 2**150), "f32") == 2.0**-148
    assert rounded(-(2**128), "f32") == -np.inf


@needs_swiftc
def test_a_function_may_call_its_own_differential_once(module):
    assert module["steepen"](2.0, 1) == 12
    with pytest.raises(silad.TrapError, match=r"semantics\.swift:\d+.*nested without end"):
        module["steepen"](2.0, 2)
