"""What `swiftc -emit-sil` prints is read, verified, and printed so that it means the same."""

import re
from importlib.resources import files
from pathlib import Path

import pytest

from sil_dialect.text.module_printer import print_sil
from sil_dialect.text.reader import read_sil
from sil_dialect.types import NominalType
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.index import Declaration, standard_declarations
from silad.lowering.swift_base.source.library import ToolchainLibrary
from silad.lowering.swift_toolchain.archive import open_archive
from tests.marks import needs_swiftc
from tests.swiftc.pipeline import FRONTEND, output_of

pytestmark = needs_swiftc

LOCAL_TYPES = """
public func f(_ x: Double) -> Any {
  struct Pair { var first: Double; var second: Double }
  class Base { var gain = 2.0; func apply(_ x: Double) -> Double { gain * x } }
  class Derived: Base { weak var peer: Base?; override func apply(_ x: Double) -> Double { x } }
  let derived = Derived()
  derived.peer = derived
  return [Pair(first: x, second: derived.apply(x)), derived, derived.peer?.gain ?? 0] as [Any]
}
"""


def read_canonical(source, level):
    text = output_of(*FRONTEND, "-module-name", "main", "-emit-sil", level, source)
    module = read_sil(text, lazy=False)
    module.verify()
    return module


@pytest.mark.parametrize("level", ["-Onone", "-O"])
def test_what_we_print_compiles_and_runs(level, tmp_path):
    printed, object, binary = (tmp_path / name for name in ("main.sil", "main.o", "main"))
    printed.write_text(
        print_sil(read_canonical(Path(__file__).with_name("canonical.swift"), level))
    )
    output_of(*FRONTEND, "-module-name", "main", "-c", "-sil-verify-all", printed, "-o", object)
    output_of("swiftc", object, "-lswiftSwiftOnoneSupport", "-o", binary)
    assert output_of(binary) == "4.0 12.0\n11 4\n"


def test_local_types_whose_getters_are_optimized_away_stay_undeclared(tmp_path):
    source = tmp_path / "main.swift"
    source.write_text(LOCAL_TYPES)
    module = read_canonical(source, "-O")
    assert [TypeContext.of(module).kind(NominalType(x)) for x in ("Pair", "Derived")] == [None] * 2
    read_sil(print_sil(module), lazy=False).verify()


def stored_properties(declarations):
    """The names of the fields of each type among these, and of each that is nested in one."""
    pending = [Declaration("", None)]
    for op in declarations:
        pending[0].add(op)
    for declared in pending:
        pending += declared.nested.values()
    return {d.type.path: [f.identifier.data for f in d.fields] for d in pending if d.fields}


@pytest.mark.parametrize("outline", ["standard_library", "library_storage"])
def test_the_outline_has_the_stored_properties_of_the_toolchain(outline):
    text = files("sil_dialect.typesystem").joinpath(f"{outline}.swiftinterface").read_text()
    library = ToolchainLibrary(open_archive(), TypeContext())
    ours, theirs = {}, {}
    # That one is declared in C, so the toolchain's SIL does not have it.
    for name in {*re.findall(r"^(?:struct|class) (\w+)", text, re.M)} - {"_SwiftArrayBodyStorage"}:
        ours |= stored_properties(standard_declarations(name, outline))
        theirs |= stored_properties(library.declarations(name))
    shared = ours.keys() & theirs.keys()
    assert len(shared) > 15
    assert {path: ours[path] for path in shared} == {path: theirs[path] for path in shared}
