"""Transposes that SIL can ask for and Swift cannot."""

from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc
from tests.swiftc.pipeline import FRONTEND, output_of
from tests.transposes.running import printed

SOURCE = Path(__file__).with_name("by_hand.sil")
C, U, V = 5.0, 1.0, 10.0
SHEARED, TRANSPOSED = (C * U - V, C * V), (C * U, C * V - U)
EXPECTED = {
    "thin": TRANSPOSED,
    "witness": TRANSPOSED,
    "nonescaping": TRANSPOSED,
    "twice": SHEARED,
    "given": SHEARED,
    "generic": (0.0, U + V),
}


@pytest.fixture(scope="module")
def transformed(tmp_path_factory):
    return printed(SOURCE, tmp_path_factory.mktemp("by_hand"))


@pytest.mark.parametrize("route", ["late", "early", "printed"])
def test_in_silad(route, transformed):
    order = "early" if route == "early" else "late"
    module = silad.load(transformed if route == "printed" else SOURCE, order=order)
    assert {name: module[name](C, U, V) for name in EXPECTED} == EXPECTED


@needs_swiftc
def test_in_swiftc(transformed, tmp_path):
    driver, object, binary = (tmp_path / name for name in ("main.swift", "hand.o", "main"))
    type = "(_: Double, _: Double, _: Double) -> (Double, Double)"
    lines = (f'@_silgen_name("{f}") func {f}{type}\nprint({f}({C}, {U}, {V}))\n' for f in EXPECTED)
    driver.write_text("".join(lines))
    flags = ["-c", "-sil-verify-all", "-parse-as-library", "-module-name", "Hand"]
    output_of(*FRONTEND, *flags, transformed, "-o", object)
    output_of("swiftc", driver, object, "-o", binary)
    assert output_of(binary).splitlines() == list(map(str, EXPECTED.values()))


@pytest.mark.parametrize("order", ["late", "early"])
def test_a_witness_that_is_not_linear_is_refused(order, tmp_path):
    (path := tmp_path / "square.sil").write_text(SOURCE.read_text().replace("(%y, %c,", "(%y, %x,"))
    with pytest.raises(silad.NotDifferentiableError, match=r"square\.sil:20:.*linear"):
        silad.load(path, order=order)["witness"](C, U, V)


UNFIT = """import Swift
import _Differentiation
sil [ossa] @f : $@convention(thin) (Double, {parameter}) -> ({result}) {{
bb0(%0 : $Double, %1 : {argument}):
  unreachable
}}
sil [ossa] @user : $@convention(thin) () -> () {{
bb0:
  %0 = function_ref @f : $@convention(thin) (Double, {parameter}) -> ({result})
  %1 = linear_function [parameters 0 1] %0
  unreachable
}}
"""


@pytest.mark.parametrize(
    ("parameter", "argument", "result", "reason"),
    [
        ("@inout Double", "$*Double", "Double", "'inout' parameter has no transpose"),
        ("Double", "$Double", "Double, @error any Error", "can throw"),
        ("Double?", "$Double?", "Double", "'Optional<Double>' is not its own TangentVector"),
        ("Double", "$Double", "Double, Int", "'Int' is not its own TangentVector"),
    ],
)
def test_a_type_without_a_transpose_is_refused(parameter, argument, result, reason, tmp_path):
    path = tmp_path / "unfit.sil"
    path.write_text(UNFIT.format(parameter=parameter, argument=argument, result=result))
    with pytest.raises(silad.NotDifferentiableError, match=rf"unfit\.sil:10:.*{reason}"):
        printed(path, tmp_path)
