"""What swiftc sees besides the text of a file: its name, its imports, flags and the target."""

import os
import platform
import shlex
import shutil

import pytest

import silad
from silad.cli import main

SWIFTC = shutil.which("swiftc")
pytestmark = pytest.mark.skipif(not SWIFTC, reason="needs swiftc")


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("SILAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    """A `swiftc` that logs its calls, runs `hook` if that exists, and adds the words in `flags`."""
    script = tmp_path / "swiftc"
    script.write_text(
        '#!/bin/sh\necho "$*" >> log\n'
        'case "$*" in *-###*) ;; *) [ -f hook ] && sh hook && rm hook ;; esac\n'
        f'exec {shlex.quote(SWIFTC)} $(cat flags) "$@"\n'
    )
    script.chmod(0o755)
    (tmp_path / "flags").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return lambda: sum("-###" not in line for line in (tmp_path / "log").read_text().splitlines())


def test_a_launcher_that_changes_its_mind_is_asked_again(tmp_path, launcher):
    (tmp_path / "a b.swift").write_text("func f() -> Int {\n#if NEW\n2\n#else\n1\n#endif\n}")
    assert [silad.load("a b.swift")["f"]() for _ in range(2)] == [1, 1]
    assert launcher() == 1
    (tmp_path / "flags").write_text("-D NEW")
    assert silad.load("a b.swift")["f"]() == 2


def test_a_save_while_swiftc_starts_is_not_filed_under_the_old_text(tmp_path, launcher):
    (tmp_path / "hook").write_text("echo 'func f() -> Int { 5 }' > m.swift")
    for expected in (5, 2):
        (tmp_path / "m.swift").write_text("func f() -> Int { 2 }")
        assert silad.load("m.swift")["f"]() == expected


def test_an_edited_header_is_read_again(tmp_path, launcher):
    (tmp_path / "flags").write_text(f"-Xcc -fmodule-map-file={tmp_path}/map -module-cache-path m")
    (tmp_path / "map").write_text('module Limits { header "limits.h" }')
    (tmp_path / "m.swift").write_text("import Limits\nfunc f() -> Int32 { LIMIT }")
    for limit in (7, 120):
        (tmp_path / "limits.h").write_text(f"#define LIMIT {limit}\n")
        assert silad.load("m.swift")["f"]() == limit


def test_a_suffix_in_capitals(tmp_path):
    text = "func f(_ x: Double) -> Double {\n  precondition(x > 0)\n  return x * x\n}\n"
    (tmp_path / "GRÖSSE.SWIFT").write_text(text)
    f = silad.load("GRÖSSE.SWIFT")["f"]
    assert silad.grad(f)(3.0) == 6
    with pytest.raises(silad.TrapError, match=r"^GRÖSSE.SWIFT:2:"):
        f(-1.0)


def test_a_condition_on_another_platform_is_refused(tmp_path, capsys):
    other = "x86_64" if platform.machine() in ("aarch64", "arm64") else "aarch64"
    imports = "#if os(Linux) || arch(arm)\nimport Foundation // exp\n#else\nimport Darwin\n#endif\n"
    words = ["compile", "m.swift", "--value", "f", "-o", "m.o", "--target", other]
    (tmp_path / "m.swift").write_text(imports + "func f() -> Int { 1 }")
    assert main(words) == 0
    body = "func f() -> Int {\n#if A ||\n arch(arm64)\n1\n#else\n2\n#endif\n}"
    (tmp_path / "m.swift").write_text(imports + body)
    assert main(words) == 1
    assert "m.swift:8:1: error: swiftc decides this condition" in capsys.readouterr().err
