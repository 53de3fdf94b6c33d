"""Each program prints only the names of the checks that fail."""

import re
import shutil
from pathlib import Path

import pytest

from sil_dialect.text.module_printer import print_sil
from sil_dialect.text.reader import read_sil
from silad import NotDifferentiableError
from silad.passes.sil.differentiation.transform import differentiate_sil
from tests.marks import needs_swiftc
from tests.swiftc import supplied
from tests.swiftc.pipeline import FRONTEND, compile_object, output_of, run_program

HERE = Path(__file__).parent

GAMMA = """
sil @tgamma : $@convention(c) (Double) -> Double
sil_differentiability_witness [reverse] [parameters 0] [results 0] @f : $@convention(thin) (Double) -> Double {
}
sil [ossa] @f : $@convention(thin) (Double) -> Double {
bb0(%0 : $Double):
  %1 = function_ref @tgamma : $@convention(c) (Double) -> Double
  %2 = apply %1(%0) : $@convention(c) (Double) -> Double
  return %2
}
"""  # noqa: E501


def with_checks(name, folder):
    program = folder / "main.swift"
    program.write_text((HERE / "checks.swift").read_text() + (HERE / name).read_text())
    return program


@needs_swiftc
@pytest.mark.parametrize(
    "name",
    [
        "library.swift",
        "generics.swift",
        "language.swift",
        "members.swift",
        "wrappers.swift",
        "calls.swift",
    ],
)
def test_derivatives_are_verified_linked_and_right(name, tmp_path):
    assert run_program(with_checks(name, tmp_path)) == ""


@needs_swiftc
def test_a_client_that_swiftc_compiles_calls_our_derivatives(tmp_path):
    source = Path(shutil.copy(HERE / "Physics.swift", tmp_path))
    link = ["swiftc", "-O", "-I", tmp_path, with_checks("client.swift", tmp_path)]
    link += [compile_object(source, "Physics"), "-o", tmp_path / "client"]
    emit = [*FRONTEND, "-emit-module", "-parse-as-library", "-module-name", "Physics", source]
    emit += ["-o", tmp_path / "Physics.swiftmodule"]
    output_of(*emit, "-experimental-skip-all-function-bodies")
    output_of(*link)
    assert output_of(tmp_path / "client") == ""

    # With bodies, the client would inline a VJP whose record is not the one our pullback reads.
    output_of(*emit)
    with pytest.raises(AssertionError, match="undefined"):
        output_of(*link)


@needs_swiftc
def test_the_supplied_derivatives_are_up_to_date():
    def defined(text):
        return set(re.findall(r"^sil .*@(silad_\w+)", text, re.MULTILINE))

    made, shipped = supplied.generate(), supplied.SIL_FILE.read_text("utf-8")
    # Another version of swiftc gives other bodies.
    is_same_compiler = "version 6.3.1" in output_of("swiftc", "--version")
    assert made == shipped if is_same_compiler else defined(made) == defined(shipped)


def test_a_library_function_without_a_derivative_to_link_is_refused():
    with pytest.raises(NotDifferentiableError, match=r"f\.sil:8:.*exports no derivative"):
        differentiate_sil(read_sil(GAMMA, "f.sil"))
    module = read_sil(GAMMA)
    differentiate_sil(module, exported_only=False)
    assert "witness [reverse] [parameters 0] [results 0] @tgamma" in print_sil(module)
