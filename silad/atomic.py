"""Files that are replaced whole or not at all."""

import os
from collections.abc import Mapping
from pathlib import Path


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """Replace no file until all of them have been written out."""
    drafts: dict[Path, Path] = {}
    try:
        for path, data in contents.items():
            if path.is_dir():
                raise IsADirectoryError(f"{path} is a folder")
            target = path.resolve()
            if path.exists() and not path.is_file():
                # A pipe or a device must be written to, not replaced.
                path.write_bytes(data)
                continue
            drafts[target] = target.with_name(f".silad-{os.urandom(8).hex()}")
            try:
                drafts[target].write_bytes(data)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
