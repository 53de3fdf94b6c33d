import os
import tomllib
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "dialect"


@pytest.fixture(scope="session")
def example():
    return EXAMPLE


@pytest.fixture
def install(tmp_path):
    """Leaves what `pip install -e` does, without the build that needs an index."""
    site = tmp_path / "site"
    site.mkdir()

    def install(name, target, *folders):
        metadata = site / f"{name}-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[xdsl.universe]\n{name} = {target}\n")
        path = [site, *folders, *filter(None, [os.environ.get("PYTHONPATH")])]
        return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, path))}

    return install


@pytest.fixture
def with_example(install):
    """The environment of a process that finds examples/dialect by its entry point."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    ((name, target),) = project["entry-points"]["xdsl.universe"].items()
    return install(name, target, EXAMPLE)


@pytest.fixture(autouse=True)
def _verified_and_not_cached(monkeypatch):
    monkeypatch.setenv("SILAD_CACHE", "off")
    monkeypatch.setenv("SILAD_VERIFY", "1")
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
