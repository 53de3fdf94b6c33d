"""Bodies from the toolchain. `python -m tests.differential.swift_toolchain` runs all the uses."""

import re
import subprocess

import pytest

import silad
from tests.differential.swift_toolchain.comparison import differences
from tests.differential.swift_toolchain.uses import read_uses
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SAMPLE = r"\(a.reversed\(\)\).*formIndex\(bef|\(Row.*remove\(at|oddHalf \+=|g\[0\], g|Int128\(1\)"

SOURCE = """\
import Glibc

public func picked(_ x: Double, _ i: Int, _ j: Int) -> Double {
    let first = CollectionOfOne(x)[i]
    return first * CollectionOfOne(x)[j]
}
public func bytes(_ x: Double) -> Double {
    Double([x, 1].difference(from: [x]).count)
}
public func masked(_ x: Double) -> Double {
    Double(sign: .plus, exponentBitPattern: 1023, significandBitPattern: x.significandBitPattern)
}
public func waves(_ x: Double, _ n: Int) -> Double { jn(n, x) + 2 * yn(n, x) }

struct Duration { var days: Double }
struct Slice { var part: Double }
public func namesakes(_ x: Double) -> Double {
    let rest = repeatElement(Duration(days: x), count: 3).reversed().dropFirst()
    return rest[rest.startIndex].days * Slice(part: x).part * Double(rest.count)
}
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("toolchain") / "uses.swift"
    path.write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def module(path):
    return silad.load(path)


def test_a_sample_has_the_values_and_slopes_of_swiftcs_binary():
    sample = [use for use in read_uses() if re.search(SAMPLE, str(use))]
    assert len(sample) >= 5
    assert not list(differences(sample))


def test_a_trap_in_the_library_names_the_line_of_its_call(module):
    assert module["picked"](3.0, 0, 0) == 9.0
    for line, indices in {4: (1, 0), 5: (0, 1)}.items():
        with pytest.raises(silad.TrapError, match=rf"uses.swift:{line}:.*Index out of range"):
            module["picked"](3.0, *indices)


def test_a_function_without_a_body_is_refused_at_its_call(module):
    with pytest.raises(silad.CompileError, match=r"uses.swift:8:.*difference\(from:\)"):
        module["bytes"](1.0)


def test_no_derivative_passes_through_bits(module):
    assert module["masked"](3.0) == 1.5
    with pytest.raises(silad.NotDifferentiableError, match=r"uses.swift:11:.*as bits"):
        silad.grad(module["masked"])(3.0)


def test_the_programs_types_do_not_hide_the_librarys(module):
    assert silad.value_and_grad(module["namesakes"])(3.0) == (18.0, 12.0)


def test_bessel_functions_satisfy_their_equation(module):
    x, waves = 1.7, module["waves"]
    slope = silad.grad(waves)
    curvature = silad.grad(slope)
    for n in (0, 1, 4, -3):
        terms = x * x * curvature(x, n) + x * slope(x, n)
        assert terms == pytest.approx((n * n - x * x) * waves(x, n), rel=1e-12)


def test_sil_says_that_it_lacks_a_toolchain_until_there_is_one(path, tmp_path, monkeypatch):
    sil = tmp_path / "uses.sil"
    flags = ["-emit-silgen", "-parse-as-library", "-module-name", "main"]
    subprocess.run(["swiftc", *flags, path, "-o", sil], check=True)
    with monkeypatch.context() as without:
        without.setenv("PATH", str(tmp_path))
        with pytest.raises(silad.CompileError, match="toolchain may have it, but swiftc is not on"):
            silad.load(sil)["picked"](3.0, 0, 0)
    assert silad.load(sil)["picked"](3.0, 0, 0) == 9.0
