from pathlib import Path

import pytest

import silad

HERE = Path(__file__).parent


@pytest.fixture(autouse=True, scope="session")
def _no_disk_cache():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILAD_CACHE", "off")
        yield


@pytest.fixture(scope="session")
def root():
    return HERE.parent.parent


@pytest.fixture(scope="session")
def functions_path():
    return HERE / "functions.mlir"


@pytest.fixture(scope="session")
def functions(_no_disk_cache, functions_path):
    return silad.load(functions_path)


@pytest.fixture(scope="session")
def rosenbrock(_no_disk_cache, root):
    return silad.load(root / "examples/rosenbrock.mlir")["rosenbrock"]


@pytest.fixture(scope="session")
def regression(_no_disk_cache, root):
    return silad.load(root / "examples/regression.sil")


@pytest.fixture(scope="session")
def shapes(_no_disk_cache):
    """shapes.sil is `swiftc -emit-silgen -parse-as-library -module-name main shapes.swift`."""
    return silad.load(HERE / "shapes.sil")
