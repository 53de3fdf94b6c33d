"""Where silad and swiftc's binary disagree, and which library functions the probes reach."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from random import Random
from unittest.mock import patch

import silad
from silad.lowering.sil_to_core.entry import load_emitters
from silad.lowering.swift_base.emitters.registry import LibraryEntry, registered
from tests.differential.swift_library.inputs import draw_inputs
from tests.differential.swift_library.probes import Probe
from tests.differential.swift_library.programs import (
    BATCH,
    TRAP,
    run_with_silad,
    run_with_swiftc,
    source_of,
)

_OUT_OF_REACH = re.compile(
    "cannot be (split into characters|searched|trimmed|printed)|Only ASCII text|Padding must"
    "|is not known"
)
"""The traps by which silad declines text that Swift can handle."""

_UNREACHABLE = {
    # It only refuses.
    "Int.init(bitPattern:)",
    # Gone from the `_Differentiation` of Swift 6.3.
    "transpose(of:)",
    "valueWithDerivative(of:)",
    "valueWithGradient(of:)",
    "withoutDerivative(at:in:)",
    # swiftc prints bodies for these. Only SIL that is written by hand leaves them out.
    "AdditiveArithmetic.+(_:_:)",
    "AdditiveArithmetic.-(_:_:)",
    "AdditiveArithmetic.zero",
    # Only the library calls these, which canonical SIL has inlined.
    "_stdlib_remainder(_:_:)",
    "_stdlib_remainderf(_:_:)",
    "_stdlib_squareRoot(_:)",
    "_stdlib_squareRootf(_:)",
    "swift_willThrowTypedImpl(_:)",
    # Only a library that has changed since the program was compiled leads to these.
    "_diagnoseUnexpectedEnumCase(type:)",
    "_diagnoseUnexpectedEnumCaseValue(type:rawValue:)",
    "_unimplementedInitializer(className:initName:file:line:column:)",
}


def _agrees(probe: Probe, expected: str, got: object) -> bool:
    if isinstance(got, silad.TrapError):
        is_leak = "still live" in str(got)
        return not is_leak and (expected == TRAP or _OUT_OF_REACH.search(str(got)) is not None)
    if isinstance(got, str) and "bitPattern" not in probe.code:
        # IEEE 754 leaves open the sign of a NaN that arithmetic gives.
        return got.replace("-nan", "nan") == expected.replace("-nan", "nan")
    return got == expected


def differences(probes: Sequence[Probe], most_inputs: int, random: Random) -> Iterator[str]:
    """A report on each probe that silad refuses, or for which it prints something else."""
    cases = [
        (number, inputs)
        for number, probe in enumerate(probes)
        for inputs in draw_inputs(probe.variables, probe.integer, probe.real, most_inputs, random)
    ]
    expectations = iter(run_with_swiftc(probes, cases))
    with patch.dict(os.environ, SILAD_CHECK_LEAKS="1", SILAD_CACHE="off"):
        module = silad.loads(source_of(probes), "swift")
        for _, group in groupby(cases, lambda case: case[0] // BATCH):
            batch = list(group)
            wrong: dict[int, list[str]] = {}
            for (number, inputs), got in zip(batch, run_with_silad(module, batch)):
                if not _agrees(probes[number], expected := next(expectations), got):
                    report = (
                        f"{inputs!a:.200}\n    swiftc {expected!a:.200}\n    silad  {got!a:.300}"
                    )
                    wrong.setdefault(number, []).append(report)
            for number, reports in wrong.items():
                yield f"{probes[number]}\n  {len(reports)} differ, as {min(reports, key=len)}"


@contextmanager
def recording() -> Iterator[set[LibraryEntry]]:
    """Gives the set of the library's functions that have been emitted."""
    reached: set[LibraryEntry] = set()
    emit = LibraryEntry.emit

    def record(entry: LibraryEntry, context) -> None:
        reached.add(entry)
        emit(entry, context)

    with patch.object(LibraryEntry, "emit", record):
        yield reached


def unreached(reached: set[LibraryEntry]) -> list[str]:
    load_emitters()
    missed = (entry for entry in registered() if entry not in reached)
    names = (f"{next(iter(entry.owners), '')}.{entry.name}".lstrip(".") for entry in missed)
    return sorted(name for name in names if name not in _UNREACHABLE)


def reached_by(probes: Sequence[Probe]) -> set[LibraryEntry]:
    """Lowers the probes without compiling or running them."""
    apart = [probe for probe in probes if probe.origin.startswith("unmodelled_views")]
    return _reached_together([p for p in probes if p not in apart]) | _reached_together(apart)


def _reached_together(probes: Sequence[Probe]) -> set[LibraryEntry]:
    calls = "".join(f"probe{number}(input)\n" for number in range(len(probes)))
    source = f"{source_of(probes)}public func all(_ input: Input) {{\n{calls}}}\n"
    with recording() as reached, patch("silad.driver.listings.print_module"):
        silad.loads(source, "swift")["all"].ir("core")
    return reached
