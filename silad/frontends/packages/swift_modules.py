"""
Compiles the Swift modules of a description to raw SIL, a file at a time.

A file's SIL depends on its text, and on the declarations of its own and the imported modules.
Those are in `.swiftmodule` files without bodies, which an edit within a function leaves as they
were. So such an edit compiles one file again.
"""

import json
import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ad_dialect.errors import CompileError
from silad.frontends.packages.c_headers import CHeaders
from silad.frontends.packages.description import Description, ModuleDescription
from silad.frontends.packages.workspace import Stamp, content_digest, read_json
from silad.frontends.swiftc import SIL_FLAGS, without_warning_flags
from silad.frontends.tools import files_in_rule, find_tool, run_tool
from silad.storage import cache

_Digests = Mapping[str, str | None]


class SwiftCompiler:
    def __init__(self, description: Description, workspace: Path, flags: Sequence[str]):
        self.description = description
        self.workspace = workspace
        self._flags = flags
        self.swiftc = find_tool("swiftc", description.name, "Swift source")
        self._modules = [module for module in description.modules if module.language == "swift"]
        self.headers = {
            m.name: CHeaders(m, workspace) for m in description.modules if m.language == "c"
        }
        self._declarations = dict[str, _Digests]((n, h.digests) for n, h in self.headers.items())
        """For each module, the files that a module which imports it reads."""
        self.overlay = workspace / "overlay.json"
        self.replacements: dict[str, str] = {}
        """The files that swiftc is shown in place of sources."""

    def compile_all(self) -> list[tuple[str, Path]]:
        """The SIL of each file, with the name of its module."""
        headers = [path for each in self.headers.values() for path in each.public]
        paths = (*headers, *(path for module in self._modules for path in module.sources))
        stamp = Stamp(self.overlay, self._modules, _digests(paths))
        if stamp.is_current():
            roots = read_json(self.overlay)["roots"]
            self.replacements = {root["name"]: root["external-contents"] for root in roots}
        else:
            from silad.frontends.namesakes import renamed_sources

            stamp.erase()
            swift = [module.sources for module in self._modules if module.language == "swift"]
            self._replace(renamed_sources(swift, headers))
        try:
            files = [(m.name, file) for m in self._modules for file in self.compile(m)]
        except CompileError:
            if not self.replacements:
                raise
            # Errors are shown for the sources as they were written.
            stamp.erase()
            self._replace({})
            files = [(m.name, file) for m in self._modules for file in self.compile(m)]
        stamp.write()
        return files

    def _replace(self, texts: Mapping[str, str]) -> None:
        folder = self.workspace / "renamed"
        folder.mkdir(exist_ok=True)
        self.replacements = {path: str(folder / cache.digest(path)[:24]) for path in texts}
        for path, text in texts.items():
            Path(self.replacements[path]).write_bytes(text.encode(errors="surrogateescape"))
        roots = [
            {"type": "file", "name": path, "external-contents": replacement}
            for path, replacement in self.replacements.items()
        ]
        overlay = {"version": 0, "use-external-names": False, "roots": roots}
        self.overlay.write_bytes(os.fsencode(json.dumps(overlay, ensure_ascii=False)))

    def compile(self, module: ModuleDescription) -> list[Path]:
        """The modules that it imports must have been compiled."""
        imported = self.description.closure(module.dependencies)
        known = {path: d for m in imported for path, d in self._declarations[m.name].items()}
        job = _Job(self, module, self._driver_flags(module), known)
        has_several = len(module.sources) > 1
        is_imported = any(module.name in other.dependencies for other in self._modules)
        own: _Digests = job.interface() if has_several or (is_imported and module.sources) else {}
        self._declarations[module.name] = own
        return job.sil(own if has_several else {})

    def syntax_trees(self, files: Collection[str]) -> str:
        """What `-dump-ast` prints of these sources, once all modules are compiled."""
        return "\n".join(
            _Job(self, module, self._driver_flags(module), {}).syntax_trees(files)
            for module in self._modules
            if any(source in files for source in module.sources)
        )

    def clang_flags(self, imported: ModuleDescription) -> tuple[str, ...]:
        """Those with which swiftc reads the headers of a C module."""
        users = (module for module in self._modules if imported.name in module.dependencies)
        flags = next(map(self._driver_flags, users), list[str]())
        return tuple(word for before, word in zip(flags, flags[1:]) if before == "-Xcc")

    def _driver_flags(self, module: ModuleDescription) -> list[str]:
        flags = ["-module-name", module.name, "-I", str(self.workspace / "modules")]
        for each in self.description.closure(module.dependencies):
            flags += self.headers[each.name].swiftc_flags if each.name in self.headers else ()
        if not module.is_executable:
            flags.append("-parse-as-library")
        if any(path in self.replacements for path in module.sources):
            flags += ("-vfsoverlay", str(self.overlay))
        flags += without_warning_flags((*module.flags, *self._flags))
        return [*flags, "-suppress-warnings", *SIL_FLAGS]


def _digests(paths: Collection[str]) -> _Digests:
    return {path: content_digest(path) for path in paths}


class _Job:
    """The runs of swiftc over one module. `known` are the imported files that are in its keys."""

    def __init__(
        self, compiler: SwiftCompiler, module: ModuleDescription, flags: list[str], known: _Digests
    ):
        self._compiler = compiler
        self._module = module
        self._flags = flags
        self._known = known
        self._key = (cache.file_identity(compiler.swiftc), flags, known)
        self._folder = compiler.workspace / "sil" / module.name
        self._folder.mkdir(parents=True, exist_ok=True)
        self._digests = self._source_digests()

    def _source_digests(self) -> _Digests:
        replacements = self._compiler.replacements
        return {path: content_digest(replacements.get(path, path)) for path in self._module.sources}

    @cached_property
    def _frontend(self) -> list[str]:
        """The command that the driver would run, without its action, input and output."""
        arguments = ["-###", "-wmo", "-emit-silgen", *self._flags, "-o", "-", "-"]
        words = shlex.split(self._run([self._compiler.swiftc, *arguments]))
        del words[words.index("-o") : words.index("-o") + 2]
        return [word for word in words if word not in ("-emit-silgen", "-")]

    def interface(self) -> _Digests:
        output = self._compiler.workspace / "modules" / f"{self._module.name}.swiftmodule"
        if not (stamp := Stamp(output, self._key, self._digests)).is_current():
            output.parent.mkdir(exist_ok=True)
            action = ("-emit-module", "-experimental-skip-all-function-bodies")
            self._make([*action, *self._module.sources], {output: stamp})
        return _digests([str(output)])

    def sil(self, own_interface: _Digests) -> list[Path]:
        outputs = {path: self._folder / f"{cache.digest(path)[:24]}.sil" for path in self._digests}
        stamps = {
            path: Stamp(outputs[path], self._key, own_interface, digest)
            for path, digest in self._digests.items()
        }
        if stale := [path for path, stamp in stamps.items() if not stamp.is_current()]:
            action = ("-emit-silgen", "-Xllvm", "-sil-print-no-uses")
            self._make([*action, *self._inputs(stale)], {outputs[p]: stamps[p] for p in stale})
        return list(outputs.values())

    def syntax_trees(self, files: Collection[str]) -> str:
        return self._run([*self._frontend, "-dump-ast", *self._inputs(files)])

    def _inputs(self, primary: Collection[str]) -> list[str]:
        marked = (("-primary-file", s) if s in primary else (s,) for s in self._module.sources)
        return [word for words in marked for word in words]

    def _make(self, arguments: Sequence[str], outputs: Mapping[Path, Stamp]) -> None:
        command = [*self._frontend, *arguments, "-track-system-dependencies"]
        for number, (output, stamp) in enumerate(outputs.items()):
            stamp.erase()
            command += ("-o", str(output), "-emit-dependencies-path", f"{self._folder}/{number}.d")
        self._run(command)
        home = self._compiler.description.folder
        read = {os.path.join(home, name) for name in files_in_rule(self._folder / "0.d")}
        read -= {*self._known, *self._digests, *self._compiler.replacements.values()}
        # A source may have been saved while the compiler ran.
        if self._digests == self._source_digests():
            for stamp in outputs.values():
                stamp.write(sorted(read - {str(self._compiler.overlay)}))

    def _run(self, command: Sequence[str]) -> str:
        return run_tool(command, self._compiler.description.folder)
