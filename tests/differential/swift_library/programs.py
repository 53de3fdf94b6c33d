"""One Swift file of many probes, and what it prints under each compiler."""

import os
import signal
import struct
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import silad
from tests.differential.swift_library.inputs import UNUSED, VARIABLES
from tests.differential.swift_library.probes import Probe

HERE = Path(__file__).parent
TRAP = "<trap>"
BATCH = 16
"""How many probes silad compiles at once."""
_MOST_SECONDS = 30

Case = tuple[int, dict[str, object]]
"""A probe's number and its inputs."""


def expressions(text: str) -> Iterator[str]:
    """What the outermost commas separate. As one tuple, they would take swiftc far longer."""
    depth = start = 0
    for position, character in enumerate(text + ","):
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth == 0:
            yield text[start:position]
            start = position + 1


def _function(number: int, probe: Probe) -> str:
    statements, _, result = probe.code.rpartition("=>")
    lines = [f"typealias I = {probe.integer}; typealias F = {probe.real}"]
    lines += [f"let {x} = {VARIABLES[x].format(f'input.{x}')}" for x in probe.variables]
    lines += [statements, *(f"_ = see({expression})" for expression in expressions(result))]
    body = "; ".join(filter(None, lines))
    return f"@inline(never) public func probe{number}(_ input: Input) {{ {body} }}"


def source_of(probes: Sequence[Probe]) -> str:
    lines = [(HERE / "prelude.swift").read_text("utf-8")]
    lines += [_function(number, probe) for number, probe in enumerate(probes)]
    for first in range(0, len(probes), BATCH):
        lines.append(f"public func batch{first // BATCH}(_ number: Int, _ input: Input) {{")
        for number in range(first, min(first + BATCH, len(probes))):
            lines.append(f"  if number == {number} {{ probe{number}(input) }}")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _words(value: object) -> list[int]:
    if isinstance(value, int):
        return [value]
    if isinstance(value, float):
        return list(struct.unpack("q", struct.pack("d", value)))
    items = value.encode() if isinstance(value, str) else value
    return [len(items), *(word for item in items for word in _words(item))]


def run_with_swiftc(probes: Sequence[Probe], cases: Sequence[Case]) -> list[str]:
    names = ", ".join(f"probe{number}" for number in range(len(probes)))
    table = f"let allProbes: [(Input) -> Void] = [{names}]\n"
    lines = []
    for number, inputs in cases:
        fields = (UNUSED | inputs).values()
        lines.append(" ".join(str(word) for x in (number, *fields) for word in _words(x)))
    with TemporaryDirectory() as folder:
        source = source_of(probes) + table + (HERE / "driver.swift").read_text("utf-8")
        Path(folder, "probes.swift").write_text(source, "utf-8")
        flags = ["-parse-as-library", "-suppress-warnings", "-diagnostic-style", "llvm"]
        command = ["swiftc", *flags, "-module-name", "main", "probes.swift", "-o", "probes"]
        subprocess.run(command, cwd=folder, check=True)
        done = subprocess.run(
            [Path(folder, "probes")],
            input="\n".join(lines).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"SWIFT_BACKTRACE": "enable=no"},
            check=True,
        )
    outputs = done.stdout.decode().split("\x1e")[:-1]
    return [TRAP if output.endswith(TRAP) else output for output in outputs]


@contextmanager
def _captured_output() -> Iterator[Callable[[], str]]:
    """Gives a function that takes what compiled code has printed so far."""
    with TemporaryFile(buffering=0) as file:

        def take() -> str:
            file.seek(0)
            printed = file.read()
            file.seek(0)
            file.truncate()
            return printed.decode(errors="replace")

        saved = os.dup(1)
        os.dup2(file.fileno(), 1)
        try:
            yield take
        finally:
            os.dup2(saved, 1)
            os.close(saved)


def _give_up(number: int, frame: object) -> None:
    raise TimeoutError


def _outcome(run: Callable[..., object], take: Callable[[], str], *arguments: object) -> object:
    previous = signal.signal(signal.SIGVTALRM, _give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _MOST_SECONDS)
    try:
        run(*arguments)
    except (silad.TrapError, TimeoutError) as error:
        take()
        return error
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    return take()


def run_with_silad(module: silad.Module, cases: Sequence[Case]) -> list[object]:
    """For each case of one batch, what it prints or the error. A refusal is of one probe alone."""
    batch = module[f"batch{cases[0][0] // BATCH}"]
    with _captured_output() as take:
        try:
            return [_outcome(batch, take, number, UNUSED | inputs) for number, inputs in cases]
        except silad.CompileError:
            pass
        refusals: dict[int, silad.CompileError] = {}
        outcomes: list[object] = []
        for number, inputs in cases:
            try:
                probe = module[f"probe{number}"]
                outcomes.append(refusals.get(number) or _outcome(probe, take, UNUSED | inputs))
            except silad.CompileError as refusal:
                outcomes.append(refusals.setdefault(number, refusal))
        return outcomes
