"""Swift source to raw SIL, through the Swift compiler."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from ad_dialect.errors import CompileError
from silad import cache
from silad.sources import Source

_FLAGS = ("-emit-silgen", "-wmo", "-module-name", "main", "-suppress-warnings", "-o", "-")
_POSITIONS = ("-Xllvm", "-sil-print-debuginfo", "-diagnostic-style", "llvm")


def emit_sil(
    sources: Sequence[Source], *, prefer_script: bool = False, folder: str | None = None
) -> Source:
    """
    The files, whose names are relative to `folder`, as one module.

    They are compiled as a library if they can be, since a library initializes its globals on first
    use, whereas a script leaves that to its top-level code.
    """
    swiftc = shutil.which("swiftc")
    if swiftc is None:
        raise CompileError(
            f"{sources[0].name}: error: reading Swift source needs swiftc, which is not on PATH; "
            "install a Swift toolchain, or load the .sil that `swiftc -emit-silgen` writes"
        )
    key = ("sil", cache.file_identity(swiftc), tuple(sources), prefer_script)
    text = cache.remembered(key, lambda: _compile(swiftc, sources, prefer_script, folder))
    return Source(sources[0].name, text, "sil", from_swiftc=True)


def emit_sil_of_text(text: str) -> Source:
    from tempfile import TemporaryDirectory

    source = Source("<string>.swift", text, "swift")
    with TemporaryDirectory() as folder:
        Path(folder, source.name).write_bytes(text.encode())
        return emit_sil([source], folder=folder)


def _compile(swiftc: str, sources: Sequence[Source], as_script: bool, folder: str | None) -> str:
    import subprocess

    def run(script: bool) -> subprocess.CompletedProcess[str]:
        mode = () if script else ("-parse-as-library",)
        return subprocess.run(
            [
                os.path.abspath(swiftc),
                *_FLAGS,
                *_POSITIONS,
                *mode,
                *(_argument(source.name) for source in sources),
            ],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )

    done = run(as_script)
    if done.returncode and _wants_other_mode(done.stderr):
        done = run(not as_script)
    if done.returncode:
        raise CompileError(done.stderr.strip() or f"swiftc failed with status {done.returncode}")
    return done.stdout


def _wants_other_mode(errors: str) -> bool:
    signs = ("at the top level", "top-level code", "hashbang line", "does not bind any variables")
    return any(sign in errors for sign in signs)


def _argument(path: str) -> str:
    """swiftc takes these for an option and a file of options, even after a leading `./`."""
    return os.path.abspath(path) if os.path.normpath(path).startswith(("-", "@")) else path
