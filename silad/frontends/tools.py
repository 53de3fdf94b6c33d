"""Finds and runs the programs of a Swift toolchain."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ad_dialect.errors import CompileError


def find_tool(name: str, input: str, kind: str, alternative: str = "") -> str:
    """The absolute path of a program that is needed to read `input`, which is of that kind."""
    path = shutil.which(name)
    if path is None:
        raise CompileError(
            f"{input}: error: reading {kind} needs {name}, which is not on PATH; "
            f"install a Swift toolchain{alternative}"
        )
    return os.path.abspath(path)


def try_tool(
    command: Sequence[str], folder: str | Path | None, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def run_tool(
    command: Sequence[str], folder: str | Path, environment: Mapping[str, str] | None = None
) -> str:
    """What it prints. If it fails, what it complains of is the error."""
    done = try_tool(command, folder, environment)
    if done.returncode:
        failure = f"{os.path.basename(command[0])} failed with status {done.returncode}"
        raise CompileError(done.stderr.strip() or done.stdout.strip() or failure)
    return done.stdout


def files_in_rule(listing: Path) -> list[str]:
    """What a compiler says that it read, in a rule for `make`."""
    text = os.fsdecode(listing.read_bytes()).replace("\\\n", " ")
    rule = re.split(r"(?<!\\): ", text, maxsplit=1)[-1]
    # A backslash protects a space, `#` or `:` in a name, and `$` is doubled.
    words = re.findall(r"(?:\\.|[^ \t])+", rule.partition("\n")[0])
    return [re.sub(r"\\([ #:])|\$(\$)", r"\1\2", word) for word in words]
