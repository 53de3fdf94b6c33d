"""The machine that a command line names, and the system's linker for it."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from ad_dialect.errors import CompileError
from silad.lowering.llvm.target.machine import ARCHITECTURES, HOST, Machine

_OTHER_ABIS = ("x32", "ilp32", "coff", "goff", "wasm", "spirv", "dxcontainer")
"""Ends of triples whose pointers are narrow, or on whose object format LLVM aborts."""


def choose_machine(target: str | None, cpu: str | None) -> Machine:
    """A bare architecture stands for that architecture with this machine's operating system."""
    if target in ARCHITECTURES:
        system = "apple-macosx11.0" if HOST.is_darwin else "unknown-linux-gnu"
        target = f"{ARCHITECTURES[target]}-{system}"
    machine = Machine(target, cpu)
    triple = machine.full_triple
    known_system = (machine.is_darwin or "-linux" in triple) and not triple.endswith(_OTHER_ABIS)
    if not (machine.architecture and known_system and re.fullmatch(r"[\w.-]+", triple, re.ASCII)):
        raise CompileError(
            f"error: unknown target {triple!r}; use x86_64, aarch64, or a Linux or macOS triple"
        )
    if cpu is not None and (cpu == "help" or _llvm_complains(machine)):
        raise CompileError(f"error: {cpu!r} is not a CPU that LLVM knows for {triple}")
    return machine


def vector_unit(machine: Machine) -> tuple[int, int] | None:
    """The bits of a register, and their number. Only a chosen x86-64 CPU has over 128 bits."""
    if machine.cpu == "native":
        return None
    if machine.architecture == "aarch64":
        return 128, 32
    return 256 if machine.cpu else 128, 16


def _llvm_complains(machine: Machine) -> bool:
    """LLVM only warns of an unknown CPU, on standard error, and may abort later."""
    sys.stderr.flush()
    original = os.dup(2)
    with TemporaryFile() as log:
        os.dup2(log.fileno(), 2)
        try:
            machine.target_machine()
        finally:
            os.dup2(original, 2)
            os.close(original)
        return os.fstat(log.fileno()).st_size > 0


def _linker(machine: Machine) -> list[str]:
    if chosen := shlex.split(os.environ.get("CC", "")):
        return chosen
    native = (machine.architecture, machine.is_darwin) == (HOST.architecture, HOST.is_darwin)
    if machine.is_darwin and HOST.is_darwin:
        return ["cc", "-target", machine.full_triple]
    if machine.is_darwin:
        raise CompileError(
            "error: linking for macOS needs a linker for it in CC; or use --emit obj"
        )
    return ["cc" if native else f"{machine.architecture}-linux-gnu-gcc"]


def link_shared(objects: Sequence[bytes], machine: Machine, name: str) -> bytes:
    """A shared library called `name`, from object files."""
    linker = _linker(machine)
    if not shutil.which(linker[0]):
        raise CompileError(
            f"error: a shared library needs the linker {linker[0]}, which is not on PATH; "
            "name another in CC, or use --emit obj"
        )
    identity = ("-install_name", f"@rpath/{name}") if machine.is_darwin else (f"-soname={name}",)
    with TemporaryDirectory() as folder:
        sources = {Path(folder, f"{number}.o"): code for number, code in enumerate(objects)}
        for source, code in sources.items():
            source.write_bytes(code)
        library = Path(folder, "library")
        command = [*linker, "-shared", *map(str, sources), "-o", str(library), "-lm"]
        command += (word for option in identity for word in ("-Xlinker", option))
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise CompileError(f"error: {linker[0]} failed:\n{done.stderr.strip()}")
        return library.read_bytes()
