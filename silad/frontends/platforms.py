"""Swift source whose meaning depends on the machine that it is compiled for."""

import re
from collections.abc import Iterator

from ad_dialect.errors import CompileError
from silad.frontends.sources import SourceFile
from silad.lowering.llvm.target.machine import HOST, Machine

_ARCHITECTURE_TESTS = r"\b(arch|_hasAtomicBitWidth|_ptrauth)\s*\("
_SYSTEM_TESTS = r"\b(os|canImport|targetEnvironment|_runtime)\s*\((?!\s*_Differentiation\s*\))"

_DIRECTIVE = re.compile(r"\s*#(if|elseif|else|endif)\b")
_WITHOUT_EFFECT = re.compile(r"\s*((@\w+\s+|public\s+|internal\s+)*import\s[\w\s.]+)?(//.*)?")


def _system(machine: Machine) -> str:
    if machine.is_darwin:
        return "darwin"
    return next((name for name in ("musl", "android") if name in machine.full_triple), "gnu")


def is_foreign(machine: Machine) -> bool:
    return machine.architecture != HOST.architecture or _system(machine) != _system(HOST)


def _deciding_lines(text: str, tests: re.Pattern[str]) -> Iterator[int]:
    """The lines with one of these tests in a `#if` that chooses more than imports."""
    # For each `#if` that is open, the line of its first such test.
    open_blocks: list[int | None] = []
    for number, line in enumerate(text.split("\n"), 1):
        open_blocks += [None] * len(re.findall(r"#if\b", line))
        if open_blocks and tests.search(line.partition("//")[0]):
            open_blocks[-1] = open_blocks[-1] or number
        directive = _DIRECTIVE.match(line)
        if directive is None and not _WITHOUT_EFFECT.fullmatch(line):
            yield from filter(None, open_blocks)
        if directive and directive[1] == "endif" and open_blocks:
            open_blocks.pop()


def refuse_platform_conditions(source: SourceFile, machine: Machine) -> None:
    """swiftc decides a `#if` for this machine, whichever the code is then compiled for."""
    tests: list[str] = []
    if machine.architecture != HOST.architecture:
        tests.append(_ARCHITECTURE_TESTS)
    if _system(machine) != _system(HOST):
        tests.append(_SYSTEM_TESTS)
    if not tests:
        return
    if line := next(_deciding_lines(source.text, re.compile("|".join(tests))), None):
        raise CompileError(
            f"{source.name}:{line}:1: error: swiftc decides this condition for "
            f"{HOST.full_triple}, not for {machine.full_triple}; compile on that platform, or "
            "from the .sil that `swiftc -emit-silgen -target` writes for it"
        )
