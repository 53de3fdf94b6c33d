"""
Compiles the Swift modules of a description to raw SIL, a file at a time.

A file's SIL depends on its text, and on the declarations of its own and the imported modules.
Those are in `.swiftmodule` files without bodies, which an edit within a function leaves as they
were. So such an edit compiles one file again.
"""

import os
import shlex
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ad_dialect.errors import CompileError
from silad.frontends.packages.description import Description, ModuleDescription
from silad.frontends.packages.workspace import Stamp, content_digest, files_below, run_tool
from silad.frontends.swiftc import POSITIONS, files_in_rule, without_warning_flags
from silad.storage import cache

_HEADERS = (".h", ".hh", ".hpp", ".def", ".inc", ".modulemap", ".apinotes")


class CompiledFile(NamedTuple):
    module: str
    source: str
    sil: Path


class SwiftCompiler:
    def __init__(self, description: Description, workspace: Path, flags: Sequence[str]):
        self._description = description
        self._workspace = workspace
        self._flags = flags
        self._interfaces = workspace / "modules"
        self._interfaces.mkdir(exist_ok=True)
        swiftc = shutil.which("swiftc")
        if swiftc is None:
            raise CompileError(
                f"{description.name}: error: reading Swift source needs swiftc, which is not on "
                "PATH; install a Swift toolchain"
            )
        self._swiftc = os.path.abspath(swiftc)
        self._imported = {name for module in description.modules for name in module.dependencies}
        self._declarations: dict[str, dict[str, str | None]] = {}
        """For each module, the files that a module which imports it reads, with their digests."""

    def compile_all(self) -> list[CompiledFile]:
        c_modules = [module for module in self._description.modules if module.language == "c"]
        for module in c_modules:
            self._declarations[module.name] = self._headers(module)
        self._renew_module_cache(c_modules)
        swift = (module for module in self._description.modules if module.language == "swift")
        return [file for module in swift for file in self.compile(module)]

    def syntax_trees(self, files: Collection[str]) -> str:
        """What `-dump-ast` prints of these sources, once all modules are compiled."""
        trees: list[str] = []
        for module in self._description.modules:
            if module.language == "swift" and (wanted := set(files) & set(module.sources)):
                command = [*self._frontend(self._driver_flags(module)), "-dump-ast"]
                for source in module.sources:
                    command += ("-primary-file", source) if source in wanted else (source,)
                trees.append(run_tool(command, self._description.folder))
        return "\n".join(trees)

    def _headers(self, module: ModuleDescription) -> dict[str, str | None]:
        headers = [path for path in files_below(module.include or "") if path.endswith(_HEADERS)]
        if module_map := self._module_map(module):
            headers.append(module_map)
        return {path: content_digest(path) for path in headers}

    def _module_map(self, module: ModuleDescription) -> str | None:
        if module.module_map is not None or module.include is None:
            return module.module_map
        if os.path.exists(own := os.path.join(module.include, "module.modulemap")):
            return own
        folder = module.include.replace("\\", "\\\\").replace('"', '\\"')
        text = f'module {module.name} {{ umbrella "{folder}" export * }}\n'.encode()
        path = self._workspace / f"{module.name}.modulemap"
        if not path.exists() or path.read_bytes() != text:
            path.write_bytes(text)
        return str(path)

    def _renew_module_cache(self, c_modules: Sequence[ModuleDescription]) -> None:
        """clang overlooks an edit of a header that keeps its size and is made within a second."""
        folder = self._workspace / "clang"
        for module in c_modules:
            stamp = Stamp(folder / module.name, self._declarations[module.name])
            if not stamp.is_current():
                for precompiled in folder.glob(f"*/{module.name}-*.pcm"):
                    precompiled.unlink()
                (folder / module.name).mkdir(parents=True, exist_ok=True)
                stamp.write()

    def _driver_flags(self, module: ModuleDescription) -> list[str]:
        flags = ["-module-name", module.name, "-I", str(self._interfaces)]
        imported = self._description.closure(module.dependencies)
        for each in imported:
            if each.language == "c" and (module_map := self._module_map(each)):
                flags += ("-Xcc", f"-fmodule-map-file={module_map}", "-Xcc", f"-I{each.include}")
        if any(each.language == "c" for each in imported):
            flags += ("-module-cache-path", str(self._workspace / "clang"))
        if not any(os.path.basename(path) == "main.swift" for path in module.sources):
            flags += () if "-entry-point-function-name" in module.flags else ("-parse-as-library",)
        flags += without_warning_flags((*module.flags, *self._flags))
        return [*flags, "-suppress-warnings", *POSITIONS]

    def _frontend(self, flags: Sequence[str]) -> list[str]:
        """The command that the driver would run, without its action, input and output."""
        command = [self._swiftc, "-###", "-wmo", "-emit-silgen", *flags, "-o", "-", "-"]
        words = shlex.split(run_tool(command, self._description.folder))
        del words[words.index("-o") : words.index("-o") + 2]
        return [word for word in words if word not in ("-emit-silgen", "-")]

    def compile(self, module: ModuleDescription) -> list[CompiledFile]:
        imported = self._description.closure(module.dependencies)
        known = {path: d for m in imported for path, d in self._declarations[m.name].items()}
        job = _ModuleJob(module, self._description.folder, self._workspace, known)
        flags = self._driver_flags(module)
        key = (cache.file_identity(self._swiftc), flags, known)
        frontend: list[str] = []

        def command() -> list[str]:
            frontend[:] = frontend or self._frontend(flags)
            return frontend

        interface = self._interfaces / f"{module.name}.swiftmodule"
        self._declarations[module.name] = {}
        if module.sources and (len(module.sources) > 1 or module.name in self._imported):
            stamp = Stamp(interface, key, job.digests)
            if not stamp.is_current():
                job.emit_interface(command(), interface, stamp)
            self._declarations[module.name] = {str(interface): content_digest(interface)}
        own = self._declarations[module.name] if len(module.sources) > 1 else {}
        files = [CompiledFile(module.name, path, job.output(path)) for path in module.sources]
        stamps = {f: Stamp(f.sil, key, own, job.digests[f.source]) for f in files}
        if stale := {file: stamp for file, stamp in stamps.items() if not stamp.is_current()}:
            job.emit_sil(command(), stale)
        return files


class _ModuleJob:
    """The runs of the compiler over one module. `known` are the files that are in its keys."""

    def __init__(
        self, module: ModuleDescription, home: str, workspace: Path, known: dict[str, str | None]
    ):
        self._home = home
        self._module = module
        self._folder = workspace / "sil" / module.name
        self._folder.mkdir(parents=True, exist_ok=True)
        self._known = known
        self.digests = self._read_digests()

    def _read_digests(self) -> dict[str, str | None]:
        return {path: content_digest(path) for path in self._module.sources}

    def output(self, source: str) -> Path:
        return self._folder / f"{cache.digest(source)[:24]}.sil"

    def emit_interface(self, frontend: Sequence[str], output: Path, stamp: Stamp) -> None:
        arguments = ["-emit-module", "-experimental-skip-all-function-bodies", "-o", str(output)]
        self._run([*frontend, *arguments, *self._module.sources], [stamp], 1)

    def emit_sil(self, frontend: Sequence[str], stale: dict[CompiledFile, Stamp]) -> None:
        outputs = {file.source: str(file.sil) for file in stale}
        arguments = ["-emit-silgen", "-Xllvm", "-sil-print-no-uses"]
        for source in self._module.sources:
            arguments += (
                ("-primary-file", source, "-o", outputs[source]) if source in outputs else (source,)
            )
        self._run([*frontend, *arguments], list(stale.values()), len(outputs))

    def _run(self, command: Sequence[str], stamps: Sequence[Stamp], outputs: int) -> None:
        for stamp in stamps:
            stamp.erase()
        rules = [self._folder / f"{number}.d" for number in range(outputs)]
        tracking = [word for rule in rules for word in ("-emit-dependencies-path", str(rule))]
        run_tool([*command, "-track-system-dependencies", *tracking], self._home)
        read = {os.path.join(self._home, name) for name in files_in_rule(rules[0])}
        read -= self._known.keys() | self.digests.keys()
        # A source may have been saved while the compiler ran.
        if self.digests == self._read_digests():
            for stamp in stamps:
                stamp.write(sorted(read))
