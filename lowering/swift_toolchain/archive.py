"""
The parts of the library's SIL by name. Printing them takes seconds, so they are kept in a file,
which is replaced atomically and never changed. Processes therefore need no lock.
"""

import hashlib
import os
import sqlite3
import stat
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import gettempdir

from silad.cache_folder import folder
from silad.lowering.swift_toolchain import splitting
from silad.lowering.swift_toolchain.printing import Toolchain, find_toolchain
from silad.lowering.swift_toolchain.splitting import PartKind
from silad.lowering.swift_toolchain.stamps import note_request

_MOST_FILES = 4
"""Each new toolchain, and each release of silad, may leave one behind."""

_SCHEMA = "CREATE TABLE parts (kind TEXT, name TEXT, text BLOB)"
_INDEX = "CREATE INDEX by_name ON parts (kind, name)"


class Archive:
    def __init__(self, toolchain: Toolchain):
        self._toolchain = toolchain
        self._path = _path(toolchain)
        self._database = self._open() or self._fill()

    def read(self, kind: PartKind, name: str) -> list[str]:
        try:
            return self._select(kind, name)
        except (sqlite3.DatabaseError, zlib.error):
            # A file that is damaged counts as missing.
            self._database = self._fill()
            return self._select(kind, name)

    def _select(self, kind: PartKind, name: str) -> list[str]:
        query = "SELECT text FROM parts WHERE kind = ? AND name = ? ORDER BY rowid"
        rows = self._database.execute(query, (kind.value, name)).fetchall()
        return [zlib.decompress(text).decode() for (text,) in rows]

    def _open(self) -> sqlite3.Connection | None:
        if self._path is None:
            return None
        try:
            address = f"{self._path.absolute().as_uri()}?mode=ro&immutable=1"
            return sqlite3.connect(address, uri=True, check_same_thread=False)
        except sqlite3.DatabaseError:
            return None

    def _fill(self) -> sqlite3.Connection:
        database = sqlite3.connect(":memory:", check_same_thread=False)
        with database:
            database.execute(_SCHEMA)
            database.executemany("INSERT INTO parts VALUES (?, ?, ?)", self._rows())
            database.execute(_INDEX)
        if self._path is not None:
            _save(database, self._path)
        return database

    def _rows(self) -> Iterator[tuple[str, str, bytes]]:
        for module in self._toolchain.modules:
            for kind, name, text in splitting.split(self._toolchain.print_module(*module)):
                yield kind.value, name, zlib.compress(text.encode(), 1)


def _save(database: sqlite3.Connection, path: Path) -> None:
    """A full or read-only disk costs time in the next process, and nothing else."""
    draft = path.with_name(f".silad-{os.urandom(8).hex()}")
    with suppress(OSError, sqlite3.Error):
        try:
            with closing(sqlite3.connect(draft)) as file:
                file.execute("PRAGMA journal_mode = OFF")
                database.backup(file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        by_age = sorted(path.parent.glob("swift-*.library"), key=os.path.getmtime, reverse=True)
        for old in by_age[_MOST_FILES:]:
            old.unlink(missing_ok=True)


def _path(toolchain: Toolchain) -> Path | None:
    digest = hashlib.sha256(repr(toolchain.identity).encode())
    for source in (__file__, splitting.__file__):
        digest.update(Path(source).read_bytes())
    home = _home()
    return home and home / f"swift-{digest.hexdigest()}.library"


def _home() -> Path | None:
    """Without a cache, a temporary folder that only this user can write to."""
    with suppress(OSError):
        if cached := folder():
            cached.mkdir(mode=0o700, parents=True, exist_ok=True)
            return cached
    with suppress(OSError):
        temporary = Path(gettempdir(), f"silad-{os.getuid()}")
        temporary.mkdir(mode=0o700, exist_ok=True)
        status = temporary.lstat()
        if status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700:
            return temporary
    return None


@cache
def _archive(toolchain: Toolchain) -> Archive:
    return Archive(toolchain)


def open_archive() -> Archive:
    """That of the `swiftc` on PATH. Raises `NoToolchain`."""
    note_request()
    return _archive(find_toolchain())
