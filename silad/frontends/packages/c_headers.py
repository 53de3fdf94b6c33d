"""The headers through which Swift imports a package's C modules."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from silad.frontends.packages.description import ModuleDescription
from silad.frontends.packages.workspace import Stamp, content_digest, files_below

_NAMED = re.compile(r'^(?!.*(?://|\bexclude |\btextual )).*?\b(?:header|umbrella)\s+"(.*?)"', re.M)


class CHeaders:
    def __init__(self, module: ModuleDescription, workspace: Path):
        self._module = module
        self._precompiled = workspace / "clang"
        self._module_map = module.module_map or _default_module_map(module, workspace)
        self.public = self._public()
        files = (
            *files_below(module.include or ""),
            *self.public,
            *filter(None, [self._module_map]),
        )
        self.digests = {path: content_digest(path) for path in files}
        self._forget_precompiled()

    def _public(self) -> list[str]:
        if self._module_map is None:
            return []
        folder, found = os.path.dirname(self._module_map), list[str]()
        for name in _NAMED.findall(os.fsdecode(Path(self._module_map).read_bytes())):
            path = os.path.normpath(os.path.join(folder, re.sub(r"\\(.)", r"\1", name)))
            found += files_below(path) if os.path.isdir(path) else [path]
        return [path for path in found if path.endswith(".h") and os.path.exists(path)]

    def _forget_precompiled(self) -> None:
        """clang overlooks an edit of a header that keeps its size and is made within a second."""
        marker = self._precompiled / self._module.name
        if not (stamp := Stamp(marker, self.digests)).is_current():
            for precompiled in self._precompiled.glob(f"*/{self._module.name}-*.pcm"):
                precompiled.unlink()
            marker.mkdir(parents=True, exist_ok=True)
            stamp.write()

    @property
    def swiftc_flags(self) -> Sequence[str]:
        flags = ["-module-cache-path", str(self._precompiled)]
        if self._module_map:
            flags += ("-Xcc", f"-fmodule-map-file={self._module_map}")
        if self._module.include:
            flags += ("-Xcc", f"-I{self._module.include}")
        return flags


def _default_module_map(module: ModuleDescription, workspace: Path) -> str | None:
    """As SwiftPM has it: the module's own, or else one for its umbrella header or its folder."""
    if module.include is None:
        return None
    if os.path.exists(own := os.path.join(module.include, "module.modulemap")):
        return own
    headers = (Path(module.include, part, f"{module.name}.h") for part in ("", module.name))
    header = next((str(path) for path in headers if path.exists()), None)
    quoted = re.sub(r'["\\]', r"\\\g<0>", header or module.include)
    umbrella = f'umbrella header "{quoted}"' if header else f'umbrella "{quoted}"'
    text = f"module {module.name} {{\n  {umbrella}\n  export *\n}}\n"
    path = workspace / f"{module.name}.modulemap"
    if not path.exists() or path.read_bytes() != os.fsencode(text):
        path.write_bytes(os.fsencode(text))
    return str(path)
