"""The folder in which a package is built, and what is remembered there of earlier builds."""

import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Generator, Iterable
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from silad.storage import cache
from silad.storage.atomic import write_atomically

_MAX_KEPT = 32
_LOCK = "lock"


@contextmanager
def workspace_for(*key: object) -> Generator[Path]:
    """A folder in the cache, for one process at a time; without a cache, a temporary one."""
    with ExitStack() as stack:
        folder = None
        if home := cache.folder():
            with suppress(OSError):
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
                folder = _locked(home.resolve() / "packages" / cache.digest(*key)[:24], stack)
        yield folder or Path(stack.enter_context(TemporaryDirectory())).resolve()


def _locked(folder: Path, stack: ExitStack) -> Path:
    is_new = not folder.exists()
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        lock = stack.enter_context(open(folder / _LOCK, "w"))
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Another process may have dropped the folder meanwhile.
        if os.fstat(lock.fileno()).st_nlink:
            break
    if is_new:
        _drop_oldest(folder.parent)
    return folder


def _drop_oldest(home: Path) -> None:
    with suppress(OSError):
        locks = sorted(home.glob(f"*/{_LOCK}"), key=lambda lock: -lock.stat().st_mtime)
        for path in locks[_MAX_KEPT:]:
            with suppress(BlockingIOError), open(path) as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(path.parent, ignore_errors=True)


def content_digest(path: str | Path) -> str | None:
    """`None` if there is no such file."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, IsADirectoryError):
        return None


def files_below(folder: str) -> list[str]:
    """Without hidden ones, which SwiftPM ignores too."""
    found: list[str] = []
    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += (os.path.join(parent, name) for name in sorted(names) if not name.startswith("."))
    return found


class Stamp:
    """Says what an output was made from: a key, and the files that the tool turned out to read."""

    def __init__(self, output: Path, *key: object):
        self._output = output
        self._path = output.with_name(output.name + ".stamp")
        self._key = cache.digest(*key)
        self._started = time.time_ns()

    def is_current(self) -> bool:
        try:
            key, files = json.loads(self._path.read_bytes())
            unchanged = (list(cache.file_identity(file[0])) == file for file in files)
            return key == self._key and self._output.exists() and all(unchanged)
        except (OSError, ValueError):
            return False

    def erase(self) -> None:
        """Before the output is touched."""
        self._path.unlink(missing_ok=True)

    def write(self, read: Iterable[str] = ()) -> None:
        """Nothing is recorded if the tool may have seen either version of a file."""
        if (files := cache.settled_files(read, self._started)) is not None:
            write_atomically({self._path: json.dumps([self._key, files]).encode()})


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
