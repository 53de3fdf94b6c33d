"""
Takes Swift through our transform and back into swiftc.

`python -m tests.swiftc.pipeline main.swift [-O]` runs a program in that way, and keeps each step
beside it.
"""

import subprocess
import sys
from functools import cache
from pathlib import Path

from xdsl.context import Context

from sil_dialect.text.module_printer import print_sil
from sil_dialect.text.reader import read_sil
from silad.passes.differentiation import DifferentiationPass
from silad.passes.sil.definite_init import DefiniteInitPass

FRONTEND = ["swiftc", "-frontend", "-suppress-warnings", "-diagnostic-style", "llvm"]


def output_of(*command):
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, f"{' '.join(map(str, command))}\n{run.stderr[:3000]}"
    return run.stdout


@cache
def canonical_sil(source, level):
    """What `swiftc -emit-sil` prints for the text of a library."""
    command = ["swiftc", "-emit-sil", level, "-parse-as-library", "-module-name", "main", "-"]
    return subprocess.check_output(command, input=source, text=True)


def differentiated(raw):
    """What `xdsl-opt -p sil-definite-init,differentiation -t sil` prints."""
    module = read_sil(raw.read_text(), str(raw), lazy=False)
    DefiniteInitPass().apply(Context(), module)
    DifferentiationPass().apply(Context(), module)
    module.verify()
    return print_sil(module)


def compile_object(source, module="main", flags=()):
    raw, done, object = map(source.with_suffix, (".raw.sil", ".sil", ".o"))
    frontend = [*FRONTEND, "-module-name", module]
    if module != "main":
        frontend.append("-parse-as-library")
    output_of(*frontend, "-emit-silgen", source, "-o", raw)
    done.write_text(differentiated(raw))
    output_of(*frontend, "-c", "-sil-verify-all", *flags, done, "-o", object)
    return object


def run_program(source, flags=()):
    """What a file of top-level code prints."""
    binary = source.with_suffix("")
    output_of("swiftc", compile_object(source, flags=flags), "-o", binary)
    return output_of(binary)


if __name__ == "__main__":
    print(run_program(Path(sys.argv[1]).resolve(), sys.argv[2:]), end="")
