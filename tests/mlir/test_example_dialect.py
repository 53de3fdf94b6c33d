"""Stock `xdsl-opt` differentiates the dialect in examples/dialect, found by its entry point."""

import math
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import silad

PACKAGE = Path(__file__).parents[2] / "examples" / "dialect"


def climb(degrees, steps):
    height, angle = 0.0, degrees
    for _ in range(steps):
        height += math.tan(math.radians(angle))
        angle = degrees * math.log1p(math.exp(height))
    return height


def install(site):
    """What `pip install -e` leaves, without the build that needs an index."""
    project = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]
    metadata = site / "xdsl_demo.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    ((name, target),) = project["entry-points"]["xdsl.universe"].items()
    (metadata / "entry_points.txt").write_text(f"[xdsl.universe]\n{name} = {target}\n")
    path = [str(site), str(PACKAGE), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(path)}


def test_both_modes_match_finite_differences(tmp_path):
    command = [sys.executable, "-m", "xdsl.tools.xdsl_opt", PACKAGE / "climb.mlir"]
    command += ["-p", "differentiation,lower-demo"]
    done = subprocess.run(command, env=install(tmp_path), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    module = silad.loads(done.stdout, "mlir")
    slope = (climb(20 + 1e-5, 4) - climb(20 - 1e-5, 4)) / 2e-5
    assert module["climb_jvp"](20.0, 4, 1.0) == pytest.approx((climb(20, 4), slope))
    assert module["climb_vjp"](20.0, 4, 1.0) == pytest.approx(slope)
