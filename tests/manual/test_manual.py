"""
Runs the examples of the README and the manual, each page in order, in a folder of its own.

- A `pycon` block is a doctest, and a `console` block is commands after `$ ` with their output.
- A block after `<!-- file: NAME -->` is written to that file.
- After `<!-- needs: TOOL ... -->`, a block runs only where those tools are installed. A Python
  package is `module:NAME`.
"""

import doctest
import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
BLOCK = re.compile(r"^(?:<!-- (file|needs): ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


def has_examples(page):
    return re.search("^```(pycon|console)$", page.read_text("utf-8"), re.M)


PAGES = [*filter(has_examples, [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])]


def is_installed(tool):
    if tool.startswith("module:"):
        return importlib.util.find_spec(tool.removeprefix("module:"))
    return shutil.which(tool)


def run_console(text):
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
        done = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        matches = doctest.OutputChecker().check_output(expected, done.stdout, FLAGS)
        assert matches, f"$ {command}\n{done.stdout}"
        assert bool(done.returncode) == ("error" in expected), command


def run_python(text, names, page):
    test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
    names.update(test.globs)


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SILAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page):
    names, missing = {}, set()
    for mark, value, language, text in BLOCK.findall(page.read_text("utf-8")):
        if mark == "file":
            Path(value).parent.mkdir(parents=True, exist_ok=True)
            Path(value).write_text(text, "utf-8")
        elif absent := {tool for tool in value.split() if not is_installed(tool)}:
            missing |= absent
        elif language == "console":
            run_console(text)
        elif language == "pycon":
            run_python(text, names, page)
    if missing:
        pytest.skip(f"the examples that need {sorted(missing)} were left out")


def test_the_reference_is_current():
    generator = runpy.run_path(ROOT / "docs/generate_reference.py")
    current = generator["PAGE"].read_text("utf-8") == generator["page"]()
    assert current, "run python docs/generate_reference.py"


def test_the_manual_lists_the_public_surface():
    import silad

    page = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in silad.__all__ if f"| `{name}" not in page] == []
