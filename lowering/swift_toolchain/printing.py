"""Finds the Swift toolchain, and has it print the SIL that is serialized in its modules."""

import json
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from silad.lowering.swift_toolchain import MODULES


class NoToolchain(Exception):
    """Says why the library's SIL cannot be had."""


@dataclass(frozen=True)
class Toolchain:
    frontend: str
    resources: str
    modules: tuple[tuple[str, str], ...]
    """The name and the file of each module."""

    @property
    def identity(self) -> tuple[object, ...]:
        """Changes when the toolchain is installed again, even in the same place."""
        statuses = ((path, os.stat(path)) for _, path in self.modules)
        return tuple((path, status.st_size, status.st_ctime_ns) for path, status in statuses)

    def print_module(self, name: str, path: str) -> str:
        # The frontend takes the tool that it is to be from the name by which it is run.
        with TemporaryDirectory() as scratch:
            tool, output = Path(scratch, "sil-opt"), Path(scratch, "module.sil")
            tool.symlink_to(self.frontend)
            options = ("-resource-dir", self.resources, "-module-name", name)
            _run(str(tool), *options, path, "-o", str(output))
            return output.read_text("utf-8", "replace")


def find_toolchain() -> Toolchain:
    """That of the `swiftc` on PATH."""
    if (swiftc := shutil.which("swiftc")) is None:
        raise NoToolchain("swiftc is not on PATH")
    return _toolchain_of(os.path.abspath(swiftc))


@cache
def _toolchain_of(swiftc: str) -> Toolchain:
    """`swiftc` may be a launcher, so it is asked where its parts are."""
    try:
        described = json.loads(_run(swiftc, "-print-target-info"))
        resources = described["paths"]["runtimeResourcePath"]
        platform, triple = described["target"]["platform"], described["target"]["moduleTriple"]
        frontend = shlex.split(_run(swiftc, "-###", "-emit-silgen", "-"))[0]
    except (ValueError, LookupError):
        raise NoToolchain("swiftc does not say where its library is") from None
    folder = Path(resources, platform)
    files = {name: folder / f"{name}.swiftmodule" / f"{triple}.swiftmodule" for name in MODULES}
    if not files["Swift"].is_file():
        raise NoToolchain(f"this one has no {files['Swift']}")
    modules = tuple((name, str(path)) for name, path in files.items() if path.is_file())
    return Toolchain(frontend, resources, modules)


def _run(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise NoToolchain(f"{command[0]} cannot be run: {error.strerror}") from None
    if done.returncode:
        reason = done.stderr.strip().partition("\n")[0] or f"status {done.returncode}"
        raise NoToolchain(f"{Path(command[0]).name} failed: {reason}")
    return done.stdout
