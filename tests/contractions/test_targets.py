"""The tiles of other CPUs: on this one, where LLVM splits wide vectors, and under qemu."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import silad
from silad.cli import main
from silad.plans.settings import Settings
from tests.contractions.sums import (
    CONVOLUTIONS,
    DTYPES,
    MATRICES,
    function_of,
    in_threes,
    shapes_of,
    whole_numbers,
)
from tests.long_runs import long

SUMS = [*MATRICES[:3], CONVOLUTIONS[1]]

DRIVER = """
#include <stdio.h>
#include "f.h"

static {type} in[{inputs}], out[{outputs}];

int main(void) {{
    if (fread(in, sizeof in, 1, stdin) != 1 || {call}) return 1;
    return fwrite(out, sizeof out, 1, stdout) != 1;
}}
"""


@pytest.mark.parametrize(
    ("bits", "registers", "element"),
    [
        (512, 32, "f32"),
        pytest.param(512, 32, "f64", marks=long),
        pytest.param(128, 16, "f32", marks=long),
        pytest.param(128, 16, "f64", marks=long),
    ],
)
def test_other_widths(monkeypatch, bits, registers, element):
    def with_unit(settings):
        return replace(settings, vector_bits=bits, vector_registers=registers)

    monkeypatch.setattr(Settings, "with_environment", with_unit)
    function = silad.loads(function_of(SUMS, element), "mlir", fastmath=True)["f"]
    arrays = whole_numbers(shapes_of(SUMS), element)
    for each, (x, y, start), result in zip(SUMS, in_threes(arrays), function(*arrays), strict=True):
        np.testing.assert_array_equal(result, each.added(start, x, y))
    assert f"ad-block-contractions{{vector_bits={bits}" in function.pipeline()


def under_qemu(folder, kind, element, inputs, outputs):
    """Runs a function of `SUMS`. `outputs` has arrays of the shapes that it gives."""
    (folder / "f.mlir").write_text(function_of(SUMS, element))
    words = [folder / "f.mlir", f"--{kind}", "f", "--target", "aarch64", "-o", folder / "f.o"]
    assert main(["compile", *map(str, words)]) == 0
    ends = {
        "in": np.cumsum([0, *map(np.size, inputs)]),
        "out": np.cumsum([0, *map(np.size, outputs)]),
    }
    pointers = ", ".join(f"{name} + {start}" for name in ends for start in ends[name][:-1])
    driver = DRIVER.format(
        type="float" if element == "f32" else "double",
        inputs=ends["in"][-1],
        outputs=ends["out"][-1],
        call=f"f_{kind}({pointers})",
    )
    (folder / "driver.c").write_text(driver)
    link = ["aarch64-linux-gnu-gcc", "-static", "driver.c", "f.o", "-lm"]
    subprocess.run(link, cwd=folder, check=True)
    given = b"".join(array.tobytes() for array in inputs)
    printed = subprocess.check_output(["qemu-aarch64", "./a.out"], cwd=folder, input=given)
    parts = np.split(np.frombuffer(printed, DTYPES[element]), ends["out"][1:-1])
    return [part.reshape(model.shape) for part, model in zip(parts, outputs, strict=True)]


@pytest.mark.skipif(
    not all(map(shutil.which, ("aarch64-linux-gnu-gcc", "qemu-aarch64"))),
    reason="needs qemu and a compiler for AArch64",
)
@pytest.mark.parametrize(
    ("kind", "element"),
    [
        ("value", "f64"),
        pytest.param("value", "f32", marks=long),
        pytest.param("vjp", "f32", marks=long),
        pytest.param("vjp", "f64", marks=long),
    ],
)
def test_aarch64(tmp_path, kind, element):
    if kind == "value":
        random = np.random.default_rng(0)
        inputs = [random.normal(size=shape).astype(DTYPES[element]) for shape in shapes_of(SUMS)]
        expected = [each.added(z, x, y) for each, (x, y, z) in zip(SUMS, in_threes(inputs))]
    else:
        arrays = whole_numbers(shapes_of(SUMS), element)
        seeds = whole_numbers(shapes_of(SUMS)[2::3], element, seed=1)
        inputs, expected = arrays + seeds, []
        for each, (x, y, _), seed in zip(SUMS, in_threes(arrays), seeds):
            dx, dy = each.added(0 * x, y, seed, (1, 2, 0)), each.added(0 * y, x, seed, (0, 2, 1))
            expected += (dx, dy, seed)
    for result, wanted in zip(under_qemu(tmp_path, kind, element, inputs, expected), expected):
        np.testing.assert_array_equal(result, wanted)
