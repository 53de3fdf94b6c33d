"""Where silad keeps files between processes."""

import os
from pathlib import Path


def folder() -> Path | None:
    chosen = os.environ.get("SILAD_CACHE")
    if chosen == "off":
        return None
    if chosen:
        return Path(chosen)
    # Code is never loaded from below the working folder, which anyone may have filled.
    homes = (os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache"))
    return next((Path(home, "silad") for home in homes if os.path.isabs(home)), None)
