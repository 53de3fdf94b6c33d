"""
Compiled code kept on disk between processes. Reading it loads no xDSL.

An entry is a checksum and a pickle. It is replaced atomically, so processes need no lock, and one
that is damaged counts as missing.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from silad.cache_folder import folder as folder
from silad.passes.extensions.registry import OWN_PACKAGES
from silad.storage.atomic import write_atomically

MAX_BYTES = 512 << 20

_PLUGIN_GROUP = "xdsl.universe"
_KNOWN_PLUGINS = ("xdsl-", "xdsl_silad-", "xdsl_silad.")
"""How the folders of metadata begin for xDSL itself and for silad."""

_CLOCK_SLACK_NS = 2 * 10**9
"""Some file systems keep times to two seconds."""

_SUFFIX = ".silad"
_CHECKSUM_BYTES = hashlib.sha256().digest_size

T = TypeVar("T")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class FileIdentity(NamedTuple):
    """Changes when a file is saved or installed again, even with its old size and date."""

    path: str
    inode: int
    size: int
    changed_ns: int


def file_identity(path: str) -> FileIdentity:
    status = os.stat(path)
    return FileIdentity(os.path.abspath(path), status.st_ino, status.st_size, status.st_ctime_ns)


def settled_files(paths: Iterable[str], started_ns: int) -> tuple[FileIdentity, ...] | None:
    """`None` if one changed about when a tool started, which may then have seen either version."""
    try:
        files = tuple(map(file_identity, paths))
    except OSError:
        return None
    settled = all(file.changed_ns < started_ns - _CLOCK_SLACK_NS for file in files)
    return files if settled else None


def _declares_plugin(entry_points: str) -> bool:
    try:
        with open(entry_points, "rb", buffering=0) as file:
            return _PLUGIN_GROUP.encode() in file.read()
    except OSError:
        return False


def _has_other_plugins() -> bool:
    """A quick look, since `importlib.metadata` would add a tenth to a load from the cache."""
    for entry in sys.path:
        with suppress(OSError):
            for name in os.listdir(entry or os.curdir):
                if name.endswith("-info") and not name.startswith(_KNOWN_PLUGINS):
                    if _declares_plugin(os.path.join(entry, name, "entry_points.txt")):
                        return True
    return False


def _plugin_files() -> list[FileIdentity]:
    """
    The code of the other plugins of xDSL. A compilation imports them, whereupon one may register a
    rule for a built-in op. A load from the cache does not, so it must see that one is new.
    """
    if not _has_other_plugins():
        return []
    from importlib.metadata import entry_points

    packages = {plugin.module.partition(".")[0] for plugin in entry_points(group=_PLUGIN_GROUP)}
    paths: list[Path] = []
    for spec in filter(None, map(find_spec, packages - {"xdsl", *OWN_PACKAGES})):
        if spec.submodule_search_locations:
            for location in spec.submodule_search_locations:
                paths += Path(location).rglob("*.py")
        elif spec.origin:
            paths.append(Path(spec.origin))
    return sorted(file_identity(str(path)) for path in paths if path.is_file())


@cache
def _compiler_digest() -> str:
    """Of everything but the input that decides which code comes out."""
    from silad.lowering.llvm.target.llvmlite import binding

    code = hashlib.sha256()
    root = Path(__file__).parents[2]
    for package in OWN_PACKAGES:
        for parent, _, names in sorted(os.walk(root / package, followlinks=True)):
            for name in sorted(names):
                if name.endswith((".py", ".swiftinterface")):
                    with open(os.path.join(parent, name), "rb", buffering=0) as file:
                        code.update(file.read())
    xdsl = find_spec("xdsl")
    return digest(
        code.hexdigest(),
        sys.version,
        xdsl and xdsl.origin and file_identity(xdsl.origin),
        _plugin_files(),
        file_identity(binding.__file__),
        binding.get_process_triple(),
        binding.get_host_cpu_name(),
        binding.get_host_cpu_features().flatten(),
    )


def _path(key: object) -> Path | None:
    home = folder()
    return home and home / (digest(_compiler_digest(), key) + _SUFFIX)


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


def read(key: object) -> Any:
    """What was stored under `key`, or `None`."""
    if (path := _path(key)) is None:
        return None
    try:
        data = path.read_bytes()
    except OSError:
        return None
    checksum, payload = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
    return pickle.loads(payload) if checksum == _checksum(path, payload) else None


def write(key: object, value: object) -> None:
    if (path := _path(key)) is None:
        return
    payload = pickle.dumps(value)
    # A full or read-only disk costs time in the next process, and nothing else.
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically({path: _checksum(path, payload) + payload})
        _drop_oldest(path.parent)


def _drop_oldest(home: Path) -> None:
    entries = [(path.stat(), path) for path in home.glob("*" + _SUFFIX)]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
