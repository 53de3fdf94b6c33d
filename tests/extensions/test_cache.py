"""The cache never answers for other rules. A rule stays for good, so each case has a process."""

import os
import pickle
import subprocess
import sys
from importlib import import_module

import pytest

import silad

SINE = "func.func @f(%x: f64) -> f64 { %y = math.sin %x : f64  return %y : f64 }"

LOAD = f"import silad\nf = silad.loads({SINE!r}, 'mlir')['f']\n"
SLOPE = "print(silad.grad(f)(0.0))\n"


def rule(slope):
    return (
        "from silad.rules import partials\n"
        "from xdsl.dialects import math\n"
        f"partials(math.SinOp)(lambda x, result: ({slope},))\n"
    )


def run(script, environment=None):
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, env=environment, text=True).split()


@pytest.fixture(autouse=True)
def _filled_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SILAD_CACHE", str(tmp_path / "cache"))
    assert silad.grad(silad.loads(SINE, "mlir")["f"])(0.0) == 1


def test_rules_for_another_dialect_leave_the_cache_on(example):
    script = f"import sys; sys.path.append({str(example)!r}); import xdsl_demo.rules\n"
    script += LOAD + SLOPE + "print('silad.driver.unit' in sys.modules)"
    assert run(script) == ["1.0", "False"]


def test_a_rule_for_an_upstream_op_neither_reads_nor_fills_it():
    assert run(LOAD + SLOPE + rule(2) + SLOPE + rule(3) + SLOPE) == ["1.0", "2.0", "3.0"]
    assert run(rule(4) + LOAD + SLOPE) == ["4.0"]
    assert run(LOAD + SLOPE) == ["1.0"]


def test_a_plugin_that_is_installed_or_edited(tmp_path, install):
    environment = install("plugin", "plugin:UNIVERSE", tmp_path)
    harmless = "from xdsl.universe import Universe\nUNIVERSE = Universe()\n"
    (tmp_path / "plugin.py").write_text(harmless)
    assert run(LOAD + SLOPE, environment) == ["1.0"]
    (tmp_path / "plugin.py").write_text(harmless + rule(2))
    assert run(LOAD + SLOPE, environment) == ["2.0"]


def test_an_input_with_another_dialect_is_not_kept(example, monkeypatch):
    monkeypatch.syspath_prepend(example)
    import_module("xdsl_demo.rules")
    before = os.listdir(os.environ["SILAD_CACHE"])
    assert silad.load(example / "climb.mlir")["climb"](45.0, 1) == pytest.approx(1)
    assert os.listdir(os.environ["SILAD_CACHE"]) == before


def test_a_pickle_does_not_run_without_its_rules():
    (text,) = run(rule(2) + LOAD + "import pickle; print(pickle.dumps(silad.grad(f)).hex())")
    with pytest.raises(silad.CompileError, match="other rules for math.sin"):
        pickle.loads(bytes.fromhex(text))(0.0)
