import os
import subprocess
import sys

import pytest

import silad
from silad.driver.unit import Unit
from silad.storage import cache

SCALED = """
func.func @f(%x: f64) -> f64 {
  %k = arith.constant 3.0 : f64
  %y = arith.mulf %k, %x : f64
  return %y : f64
}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SILAD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compilations(monkeypatch):
    targets, compile = [], Unit.prepare
    monkeypatch.setattr(Unit, "prepare", lambda *both: targets.append(both[1]) or compile(*both))
    return targets


def slope(text=SCALED, **options):
    return silad.grad(silad.loads(text, "mlir", **options)["f"])(1.0)


def test_a_hit_in_another_process_loads_no_xdsl(folder):
    assert slope() == 3
    program = (
        f"import silad, sys; print(silad.grad(silad.loads({SCALED!r}, 'mlir')['f'])(1.0),"
        " 'xdsl' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "3.0 False\n"


def test_the_key_has_the_content_the_options_and_the_compiler(folder, compilations, monkeypatch):
    assert (slope(), slope(), len(compilations)) == (3, 3, 1)
    assert (slope(SCALED.replace("3.0", "4.0")), len(compilations)) == (4, 2)
    assert (slope(fastmath=True), len(compilations)) == (3, 3)
    monkeypatch.setattr(cache, "_compiler_digest", lambda: "another version")
    assert (slope(), len(compilations)) == (3, 4)


@pytest.mark.parametrize("damage", [lambda data: data[:10], lambda data: data[:-9] + b"x" * 9])
def test_a_damaged_entry_is_rebuilt(folder, compilations, damage):
    slope()
    for path in folder.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert (slope(), slope(), len(compilations)) == (3, 3, 2)


def test_a_folder_that_cannot_be_made_is_done_without(folder):
    folder.write_text("a file")
    assert slope() == 3


def test_the_oldest_entries_go(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 1500)
    cache.write("old", bytes(1000))
    os.utime(next(folder.iterdir()), (0, 0))
    cache.write("new", bytes(1000))
    assert (cache.read("old"), cache.read("new")) == (None, bytes(1000))


def test_a_relative_home_is_ignored(folder, monkeypatch):
    monkeypatch.delenv("SILAD_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", "here")
    monkeypatch.setenv("HOME", str(folder))
    assert cache.folder() == folder / ".cache/silad"
