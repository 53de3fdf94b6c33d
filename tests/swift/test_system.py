"""Clocks, random numbers, streams, files and `exit`, alone and under differentiation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import silad
from silad.cli import main
from tests.long_runs import long
from tests.marks import needs_swiftc

pytestmark = needs_swiftc


FUNCTIONS = Path(__file__).with_name("system") / "functions.swift"
SCRIPT = FUNCTIONS.with_name("script.swift")
POINT = np.arange(1.0, 21.0)


@pytest.fixture(scope="module")
def module():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILAD_CHECK_LEAKS", "1")
        yield silad.load(FUNCTIONS)


@long
def test_a_script_does_what_its_binary_does(tmp_path):
    subprocess.run(["swiftc", "-suppress-warnings", SCRIPT, "-o", tmp_path / "oracle"], check=True)

    def run(*command):
        done = subprocess.run(
            [*command, tmp_path, "--rate", "-1"],
            input=b"3,1e-3\r\n\n4,\xff",
            env={**os.environ, "RATE": "a=b"},
            capture_output=True,
        )
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    assert run(sys.executable, "-m", "silad", "run", SCRIPT, "--") == run(tmp_path / "oracle")


def test_a_gradient_belongs_to_the_value_that_was_drawn(module, capfd):
    value, gradient = silad.value_and_grad(module["dropout"])(POINT)
    assert value == pytest.approx(gradient @ POINT)
    assert capfd.readouterr().err == "ran\n"
    assert silad.value_and_grad(module["dropout"])(POINT)[0] != value


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_loop_that_draws_is_not_run_again(checkpoint):
    orbit = silad.load(FUNCTIONS, checkpoint=checkpoint)["noisyOrbit"]
    value, slope = silad.value_and_grad(orbit)(2.0)
    assert value == pytest.approx(2 * slope, rel=1e-12)


def test_a_wide_jacobian_and_a_hessian_come_from_one_run(module, capfd):
    gains = silad.jacfwd(module["noisySquares"])(POINT) / POINT
    assert gains == pytest.approx(gains[0])
    hessian = silad.hessian(module["noisySquares"])(POINT)
    assert hessian == pytest.approx(hessian[0, 0] * np.eye(len(POINT)))
    assert capfd.readouterr().err == "ran\n" * 2


def test_a_differential_does_not_draw_again(module, capfd):
    assert module["differentialError"](3.0) < 1e-12
    assert capfd.readouterr().err == "ran\n"


def test_a_hessian_of_several_numbers_comes_from_one_run(module):
    noisy, plain = silad.hessian(module["noisyPair"])(1.0)
    assert (2 <= noisy < 4, plain) == (True, 0)


def test_what_would_draw_twice_is_refused(module):
    with pytest.raises(silad.NotDifferentiableError, match=r"functions.swift:24:.*draw anew"):
        silad.Function.recipe_of(module["noisyPair"]).require_repeatable("this derivative")
    with pytest.raises(silad.CompileError, match="drawnOnce"):
        module["withDrawnGlobal"](1.0)


@pytest.mark.parametrize("name", ["roundTrip", "roundTripByFormat"])
def test_no_derivative_is_lost_in_text(module, name):
    assert module[name](3.0) == 9.0
    with pytest.raises(silad.NotDifferentiableError, match="printed and parsed"):
        silad.grad(module[name])(3.0)


def test_no_derivative_is_lost_in_a_duration(module):
    assert module["throughDuration"](1.5) == 1.5
    with pytest.raises(silad.NotDifferentiableError, match=r"functions.swift:\d+:"):
        silad.grad(module["throughDuration"])(1.5)


def test_a_loss_reads_its_data_and_may_exit(module, tmp_path):
    path, derivative = tmp_path / "data.csv", silad.value_and_grad(module["fit"])
    path.write_text("1,2\r\n3,5\r\n")
    assert derivative(1.0, str(path)) == (1 + 4, -2 * (1 * 1 + 3 * 2))
    path.write_text("1,2\nx,y\n")
    with pytest.raises(silad.ExitError, match=r"functions.swift:\d+:.*status 65") as exit:
        derivative(1.0, str(path))
    assert exit.value.status == 65


def test_none_stands_for_a_property_whose_type_is_not_supported(module):
    assert module["described"]({"weight": 3.0, "zone": None}) == 9.0


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_an_object_needs_only_the_c_library(tmp_path):
    assert main(["compile", str(FUNCTIONS), "--grad", "everyService", "-o", f"{tmp_path}/f.o"]) == 0
    (tmp_path / "gain").write_text("2.5\n")
    (tmp_path / "main.c").write_text(
        '#include "f.h"\n'
        "int main(void) { double y, dx; return everyService_grad(3, &y, &dx) ? 1 : (int)dx; }"
    )
    subprocess.run(
        ["cc", "main.c", "f.o", "-nodefaultlibs", "-lm", "-lc"], cwd=tmp_path, check=True
    )
    done = subprocess.run(["./a.out", "gain"], cwd=tmp_path, env={"GAIN": "4"})
    assert done.returncode == 2 * 3 * 2.5 * 4


@long
def test_an_object_for_macos_calls_its_library(tmp_path):
    output = tmp_path / "f.s"
    options = ["--value", "everyService", "--target", "arm64-apple-macosx", "-o", str(output)]
    assert main(["compile", str(FUNCTIONS), *options]) == 0
    text = output.read_text()
    assert all(name in text for name in ("___error", "__NSGetEnviron", "__NSGetArgv"))
    assert not any(name in text for name in ("errno_location", "_environ", "/proc/"))
