"""Files that are replaced whole or not at all."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path


def _is_special(path: Path) -> bool:
    """A pipe or a device must be written to, not replaced. Writing to a folder fails."""
    try:
        return not stat.S_ISREG(path.stat().st_mode)
    except FileNotFoundError:
        return False


def _replace_all(drafts: Mapping[Path, Path]) -> None:
    """Ctrl-C must not leave a new object beside an old header."""
    try:
        for target, draft in drafts.items():
            draft.replace(target)
    except KeyboardInterrupt:
        _replace_all({target: draft for target, draft in drafts.items() if draft.exists()})
        raise


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """Replace no file until all of them have been written out."""
    drafts: dict[Path, Path] = {}
    try:
        for path, data in contents.items():
            try:
                if _is_special(path):
                    path.write_bytes(data)
                    continue
                target = path.resolve()
                drafts[target] = target.with_name(f".silad-{os.urandom(8).hex()}")
                drafts[target].write_bytes(data)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
        _replace_all(drafts)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
