from pathlib import Path

import pytest

import silad

API = Path(__file__).parent.parent / "api"

COMPLEX = """
func.func @cube(%z: complex<f64>) -> complex<f64> {
  %square = complex.mul %z, %z : complex<f64>
  %cube = complex.mul %square, %z : complex<f64>
  return %cube : complex<f64>
}
"""


@pytest.fixture(autouse=True, scope="package")
def _no_disk_cache():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILAD_CACHE", "off")
        yield


@pytest.fixture(scope="package")
def functions(_no_disk_cache):
    return silad.load(API / "functions.mlir")


@pytest.fixture(scope="package")
def shapes(_no_disk_cache):
    return silad.load(API / "shapes.sil")


@pytest.fixture(scope="package")
def cube(_no_disk_cache):
    return silad.loads(COMPLEX, "mlir")["cube"]
