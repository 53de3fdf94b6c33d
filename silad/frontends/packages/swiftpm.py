"""
Asks SwiftPM how it would build a package.

`swift build --print-manifest-job-graph` resolves dependencies, runs plugins and plans the build,
but compiles no target. It leaves the plan in `description.json` and in a manifest for llbuild.
"""

import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

from ad_dialect.errors import CompileError
from silad.frontends.packages.description import Description, ModuleDescription
from silad.frontends.packages.workspace import (
    Stamp,
    content_digest,
    files_below,
    read_json,
)
from silad.frontends.tools import find_tool, run_tool
from silad.storage import cache

_LOADED_BY_DEFAULT = ("library", "executable")
_SESSION_VARIABLES = ("_", "COLUMNS", "LINES", "OLDPWD", "PWD", "SHLVL", "TERM")
"""A manifest can read the environment, but has no use for these."""

_FOR_OUTPUTS = re.compile(
    r"-(incremental|enable-batch-mode|serialize-diagnostics|parseable-output|j\d+|g|MD"
    r"|emit-objc-header|emit-module-interface|(no-)?color-diagnostics)"
)
_FOR_OUTPUTS_WITH_VALUE = re.compile(
    r"-(index-store-path|module-cache-path|emit-objc-header-path|emit-module-interface-path"
    r"|num-threads|MT|MF|c|o)"
)
_CLANG_OBJECT = re.compile(r".*/(?:debug|release)/([^/]+)(?<!-tool)\.build/.*\.o", re.DOTALL)
_MODULE = re.compile(r"^\s*module\s+(\w+)", re.MULTILINE)
_COMMAND_LINE = re.compile(r'  (".*"):|    ([\w-]+): (.*)|      (".*"): (".*")')

_Command = dict[str, Any]


class SwiftPM:
    def __init__(self, package: str, workspace: Path):
        self._name = package
        self._package = os.path.realpath(package)
        self._workspace = workspace
        self._scratch = workspace / "swiftpm"
        self._targets = workspace / "targets.json"
        self._manifest = self._scratch / "debug.yaml"
        self._stand_in = workspace / "package.xcworkspace"
        self._swift = find_tool("swift", package, "a package")

    def describe(self, target: str | None) -> Description:
        """The modules that `target` needs, with their generated sources on disk."""
        commands = self._planned()
        targets = read_json(self._targets)["targets"]
        modules = modules_in_plan(self._plan_path(), self._manifest)
        names = {module.name for module in modules}
        own = [each["c99name"] for each in targets if each["type"] in _LOADED_BY_DEFAULT]
        target = next((each["c99name"] for each in targets if each["name"] == target), target)
        roots = tuple(filter(names.__contains__, own))
        needed = Description(self._name, self._package, modules, roots).narrowed(target)
        for macro in sorted({name for module in needed.modules for name in _macros(module)}):
            self._run("build", "--product", macro)
        return replace(needed, modules=[self._generated(m, commands) for m in needed.modules])

    def _plan_path(self) -> Path:
        return next(self._scratch.glob("*/debug/description.json"))

    def _run(self, command: str, *arguments: str) -> str:
        # With a workspace of several roots, SwiftPM keeps Package.resolved in that workspace.
        places = ["--package-path", self._package, "--scratch-path", str(self._scratch)]
        places += ["--multiroot-data-file", str(self._stand_in)]
        try:
            return run_tool([self._swift, command, *places, *arguments], self._workspace)
        except CompileError as error:
            raise CompileError(_plain_message(str(error), self._name)) from None

    def _planned(self) -> dict[str, _Command]:
        """The commands of the build, from an earlier plan if nothing that it rests on changed."""
        if self._manifest.exists():
            commands = _read_commands(self._manifest)
            if self._stamp(commands).is_current():
                return commands
        before = self._state(commands={})
        self._stamp({}).erase()
        self._prepare_stand_in()
        self._run("build", "--print-manifest-job-graph", "--disable-build-manifest-caching")
        self._targets.write_text(self._run("package", "describe", "--type", "json"), "utf-8")
        commands = _read_commands(self._manifest)
        # A plugin may read anything.
        if not read_json(self._plan_path())["pluginDescriptions"] and before == self._state({}):
            self._stamp(commands).write()
        return commands

    def _stamp(self, commands: dict[str, _Command]) -> Stamp:
        return Stamp(self._manifest, self._state(commands))

    def _state(self, commands: dict[str, _Command]) -> object:
        """The manifests of all packages, the names of their sources, and the toolchain."""
        inputs: list[str] = commands.get("PackageStructure", {}).get("inputs", [])
        manifests = [path for path in inputs if os.path.basename(path).startswith("Package")]
        packages = sorted({self._package, *map(os.path.dirname, manifests)})
        files = [path for package in packages for path in Path(package).glob("Package*")]
        files += Path(self._package, ".swiftpm", "configuration").glob("*")
        return (
            cache.file_identity(self._swift),
            sorted(item for item in os.environ.items() if item[0] not in _SESSION_VARIABLES),
            [(str(path), content_digest(path)) for path in sorted(files)],
            [files_below(path) for path in inputs if path.endswith("/")],
        )

    def _prepare_stand_in(self) -> None:
        """Gives it the package's pins and mirrors."""
        shared = self._stand_in / "xcshareddata" / "swiftpm"
        (shared / "configuration").mkdir(parents=True, exist_ok=True)
        reference = f'<FileRef location="absolute:{escape(self._package)}"></FileRef>'
        (self._stand_in / "contents.xcworkspacedata").write_text(
            f'<?xml version="1.0" encoding="UTF-8"?><Workspace>{reference}</Workspace>', "utf-8"
        )
        for old in (shared / "configuration").iterdir():
            old.unlink()
        pins = Path(self._package).glob("Package.resolved")
        for path in (*pins, *Path(self._package, ".swiftpm").glob("configuration/*.json")):
            shutil.copyfile(
                path, shared / ("configuration" if path.suffix == ".json" else "") / path.name
            )

    def _generated(
        self, module: ModuleDescription, commands: dict[str, _Command]
    ) -> ModuleDescription:
        """Runs the commands that write sources. What silad's own plugin writes is left out."""
        producers = {path: each for each in commands.values() for path in each.get("outputs", ())}
        sources: list[str] = []
        for source in module.sources:
            command = producers.get(source)
            if command and _is_ours(command):
                continue
            if command and command["tool"] == "shell":
                self._generate(command, producers)
            elif command:
                _embed_resources(command["inputs"][1:], Path(source))
            sources.append(source)
        return replace(module, sources=tuple(sources))

    def _generate(self, command: _Command, producers: dict[str, _Command]) -> None:
        for path in command["inputs"]:
            if path in producers and "/plugins/outputs/" in path:
                self._generate(producers[path], producers)
        outputs = [Path(path) for path in command["outputs"]]
        inputs = [content_digest(path) for path in command["inputs"]]
        stamp = Stamp(outputs[0], command, inputs)
        if not (stamp.is_current() and all(path.exists() for path in outputs)):
            stamp.erase()
            for path in outputs:
                path.parent.mkdir(parents=True, exist_ok=True)
            folder = command.get("working-directory", self._package)
            run_tool(command["args"], folder, os.environ | command.get("env", {}))
            stamp.write()


def modules_in_plan(plan_path: Path, manifest_path: Path) -> list[ModuleDescription]:
    """All that a build's `description.json` and its manifest for llbuild compile, but for tools."""
    plan = read_json(plan_path)
    modules = [*_swift_modules(plan), *_c_modules(plan, _read_commands(manifest_path))]
    modules += _header_modules(modules)
    names = {module.name for module in modules}
    return [
        replace(module, dependencies=tuple(filter(names.__contains__, module.dependencies)))
        for module in modules
    ]


def _macros(module: ModuleDescription) -> Iterable[str]:
    """The products that swiftc runs to expand the module's macros."""
    for option, value in zip(module.flags, module.flags[2:]):
        if option == "-load-plugin-executable":
            yield os.path.basename(value.rpartition("#")[0]).removesuffix("-tool")


def _embed_resources(paths: Iterable[str], output: Path) -> None:
    """SwiftPM writes the source for `.embedInCode` only in the course of a whole build."""
    lines = ["struct PackageResources {"]
    for path in map(Path, paths):
        name = re.sub(r"\W|^(?=\d)", "_", path.name)
        lines.append(f"static let {name}: [UInt8] = {list(path.read_bytes())}")
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text("\n".join((*lines, "}")), "utf-8")


def _is_ours(command: _Command) -> bool:
    """SwiftPM gives each plugin a folder for its outputs, which is named after the plugin."""
    plugin = re.search(r"/plugins/outputs/[^/]+/[^/]+/[^/]+/([^/]+)/", command["outputs"][0])
    names = (plugin[1] if plugin else "", *map(os.path.basename, command.get("args", [])[:1]))
    return any("silad" in name.lower() for name in names)


def _plain_message(output: str, package: str) -> str:
    """Without progress reports, and without the command that compiled a faulty manifest."""
    lines = output.splitlines()
    first = next((n for n, line in enumerate(lines) if "error:" in line), 0)
    kept = [line for line in lines[first:] if "Invalid manifest (compiled with" not in line]
    return re.sub(r"^error:", lambda _: f"{package}: error:", "\n".join(kept or lines), flags=re.M)


def _read_commands(manifest: Path) -> dict[str, _Command]:
    """SwiftPM writes one property to a line, and its strings and lists as JSON."""
    commands: dict[str, _Command] = {}
    command: _Command = {}
    for line in manifest.read_text("utf-8").partition("\ncommands:\n")[2].split("\n"):
        if found := _COMMAND_LINE.fullmatch(line):
            name, key, value, variable, setting = found.groups()
            if name:
                command = commands[json.loads(name)] = {}
            elif key:
                command[key] = json.loads(value) if value.startswith(('"', "[")) else value
            else:
                command.setdefault("env", {})[json.loads(variable)] = json.loads(setting)
    return commands


def _flags(arguments: Sequence[str]) -> tuple[str, ...]:
    """Those that decide what the source means."""
    kept: list[str] = []
    words = iter(arguments)
    for word in words:
        if word in ("-Xcc", "-Xfrontend", "-Xllvm", "-Xclang"):
            kept += (word, next(words))
        elif _FOR_OUTPUTS_WITH_VALUE.fullmatch(word):
            next(words)
        elif not _FOR_OUTPUTS.fullmatch(word):
            kept.append(word)
    return tuple(kept)


def _swift_modules(plan: Any) -> Iterable[ModuleDescription]:
    for name, command in sorted(plan["swiftCommands"].items()):
        if not name.endswith("-tool.module"):
            module = command["moduleName"]
            yield ModuleDescription(
                module,
                tuple(command["sources"]),
                _flags(command["otherArguments"]),
                tuple(plan["targetDependencyMap"].get(module, ())),
            )


def _c_modules(plan: Any, commands: dict[str, _Command]) -> Iterable[ModuleDescription]:
    """Swift modules have the flags that import these."""
    by_module = defaultdict[str, list[_Command]](list)
    for output, command in commands.items():
        if command["tool"] == "clang" and (found := _CLANG_OBJECT.fullmatch(output)):
            by_module[found[1]].append(command)
    for name, compilations in by_module.items():
        arguments: list[str] = compilations[0]["args"]
        include = arguments[arguments.index("-I") + 1]
        yield ModuleDescription(
            name,
            tuple(each["args"][each["args"].index("-c") + 1] for each in compilations),
            _flags(arguments[1:]),
            tuple(plan["targetDependencyMap"].get(name, ())),
            "c",
            include=include,
            module_map=_module_map(plan, name, include),
        )


def _module_map(plan: Any, name: str, include: str) -> str | None:
    """The one that SwiftPM writes, unless the module has its own."""
    if os.path.exists(os.path.join(include, "module.modulemap")):
        return None
    products = (os.path.dirname(each["importPath"]) for each in plan["swiftCommands"].values())
    paths = (os.path.join(folder, f"{name}.build", "module.modulemap") for folder in products)
    return next(filter(os.path.exists, paths), None)


def _header_modules(modules: Sequence[ModuleDescription]) -> list[ModuleDescription]:
    """System libraries, and C targets without sources, show only as maps in the flags of others."""
    flags = (flag.partition("=") for module in modules for flag in module.flags)
    found: dict[str, ModuleDescription] = {}
    for path in sorted({path for option, _, path in flags if option == "-fmodule-map-file"}):
        if os.path.exists(path) and (
            named := _MODULE.search(Path(path).read_text("utf-8", "replace"))
        ):
            found[named[1]] = ModuleDescription(named[1], (), language="c", module_map=path)
    names = {module.name for module in modules}
    return [module for name, module in found.items() if name not in names]
