"""Gives bodies to the C functions that a package's SIL calls, and declarations to its C types."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ad_dialect.errors import CompileError
from silad.frontends.c.program import CProgram
from silad.frontends.c.syntax_tree import TranslationUnit, Untranslatable, position_of
from silad.frontends.c.translator import Definition
from silad.frontends.c.types import CTypes
from silad.frontends.packages.description import ModuleDescription
from silad.frontends.packages.swift_modules import SwiftCompiler
from silad.frontends.packages.workspace import content_digest
from silad.frontends.tools import files_in_rule, run_tool
from silad.lowering.swift_base.model.unsupported import REFUSED

MODULE = "SiladC"

_FUNCTION = re.compile(
    r'^sil [^@\n]*?(?:\[asmname "(?P<asm>\w+)"\] )?\[clang (?P<name>[^\]]+)\] '
    r"@(?P<symbol>\S+) : \$@convention\(c\) (?P<type>\(.*)$",
    re.MULTILINE,
)
_GLOBAL = re.compile(r"^sil_global \w+_external [^@\n]*@(\w+) : ", re.MULTILINE)
_SYMBOL = re.compile(r"@[\w$]+")


class CModules:
    def __init__(self, compiler: SwiftCompiler):
        self._modules = [m for m in compiler.description.modules if m.language == "c"]
        self._folder = compiler.description.folder
        self._compiler = compiler
        self._workspace = compiler.workspace
        self._units: dict[str, TranslationUnit] = {}
        self._program = CProgram(self._find)
        self.read: dict[str, str | None] = {}
        """The digests of the package's files that clang was given."""

    def complete(self, files: Sequence[str]) -> list[str]:
        """One more file, then these, whose calls of C go to its functions."""
        self._declare_types(files)
        symbols, refusals = self._export_functions(files)
        variables = self._export_variables(files)
        source = self._workspace / f"{MODULE}.swift"
        source.write_text(self._program.text(), "utf-8")
        (compiled,) = self._compiler.compile(ModuleDescription(MODULE, (str(source),)))
        sil = compiled.read_text("utf-8", "replace")
        sil = re.sub(r"(@C\.\w+ : \$@convention\()thin", r"\1c", sil)
        conformances = "".join(
            f"extension {name} : RawRepresentable, Hashable {{\n"
            f"  typealias RawValue = {raw.swift}\n}}\n"
            for name, raw in self._program.structs.enums.items()
        )
        addressors = {name: _addressor(sil, own) for name, own in variables.items()}

        def redirected(text: str) -> str:
            text = _FUNCTION.sub(lambda found: refusals.get(found["symbol"], found[0]), text)
            text = _SYMBOL.sub(lambda found: symbols.get(found[0], found[0]), text)
            for name, addressor in addressors.items():
                text = _through_addressor(text, name, addressor)
            return text

        return [
            sil.replace("sil_stage raw\n", "sil_stage raw\n" + conformances, 1),
            *(map(redirected, files)),
        ]

    def _declare_types(self, files: Sequence[str]) -> None:
        for unit in self._interfaces:
            types = CTypes(unit, self._program.structs)
            for name in unit.tags:
                word = re.compile(rf"{name}\b(?<!\w{name})")
                if unit.declares(name, self.read) and any(word.search(f) for f in files):
                    with suppress(Untranslatable):
                        types.tagged(name)

    def _export_functions(self, files: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
        """New symbols keep silad from taking a function for its namesake in libm."""
        symbols, refusals = dict[str, str](), dict[str, str]()
        declared = {found["symbol"]: found for f in files for found in _FUNCTION.finditer(f)}
        for symbol, found in declared.items():
            name = found["asm"] or found["name"]
            if definition := self._find(name):
                is_taken = f"@C.{name}" in symbols.values()
                own = symbols[f"@{symbol}"] = f"@C.{name}" + is_taken * f"_{len(symbols)}"
                try:
                    self._program.export(definition, own[1:], *_split_type(found["type"]))
                except Untranslatable as construct:
                    file, line, _ = position_of(definition.node) or ("", 0, 0)
                    reason = (
                        f"{construct} is not supported, in the C function '{name}' at {file}:{line}"
                    )
                    semantics = re.sub(r'["\\]', "'", REFUSED + reason)
                    refusals[symbol] = (
                        f'sil [_semantics "{semantics}"] {own} : $@convention(c) {found["type"]}'
                    )
        return symbols, refusals

    def _export_variables(self, files: Sequence[str]) -> dict[str, str]:
        exported: dict[str, str] = {}
        for name in sorted({name for file in files for name in _GLOBAL.findall(file)}):
            if definition := self._find(name):
                with suppress(Untranslatable):
                    exported[name] = self._program.export_variable(definition)
        return exported

    def _find(self, name: str) -> Definition | None:
        """In the public headers, or else with external linkage in a source file."""
        for unit in self._interfaces:
            node = unit.definitions.get(name)
            if node and (at := position_of(node)) and os.path.normpath(at.file) in self.read:
                return Definition(unit, node)
        word = re.compile(rf"\b{re.escape(name)}\b".encode())
        sources = [(m, path) for m in self._modules for path in m.sources if path.endswith(".c")]
        # A macro may write the definition, so that the file does not hold its name.
        sources.sort(key=lambda source: not word.search(self._texts[source[1]]))
        is_ours = any(unit.declares(name, self.read) for unit in self._units.values())
        for module, path in sources:
            if is_ours or word.search(self._texts[path]):
                unit = self._unit(module, path)
                if (node := unit.definitions.get(name)) and name not in unit.internal:
                    return Definition(unit, node)
        return None

    @cached_property
    def _texts(self) -> dict[str, bytes]:
        paths = (path for module in self._modules for path in module.sources)
        return {path: Path(path).read_bytes() for path in paths}

    @cached_property
    def _interfaces(self) -> list[TranslationUnit]:
        """What Swift imports of each module."""
        units: list[TranslationUnit] = []
        for module in self._modules:
            path = self._workspace / f"{module.name}.c"
            lines = (
                f'#include "{header}"\n' for header in self._compiler.headers[module.name].public
            )
            path.write_bytes(os.fsencode("".join(lines)))
            # swiftc does not see the module's own flags, unless it is given them too.
            imported = replace(module, flags=self._compiler.clang_flags(module))
            units.append(self._unit(imported, str(path)))
        return units

    def _unit(self, module: ModuleDescription, path: str) -> TranslationUnit:
        if path not in self._units:
            rule = self._workspace / "c.d"
            folders = (each.include for each in (module, *self._modules) if each.include)
            command = [self._clang, *module.flags, *(f"-I{folder}" for folder in folders), "-w"]
            command += ("-fsyntax-only", "-fno-caret-diagnostics", "-MMD", "-MF", str(rule))
            before = content_digest(path)
            tree = run_tool([*command, "-Xclang", "-ast-dump=json", path], self._folder)
            self._units[path] = TranslationUnit(tree)
            for name in files_in_rule(rule):
                name = os.path.normpath(os.path.join(self._folder, name))
                self.read.setdefault(name, before if name == path else content_digest(name))
        return self._units[path]

    @cached_property
    def _clang(self) -> str:
        beside = os.path.dirname(os.path.realpath(self._compiler.swiftc))
        if clang := shutil.which("clang", path=beside) or shutil.which("clang"):
            return clang
        raise CompileError(f"error: the C module '{self._modules[0].name}' needs clang on PATH")


def _split_type(function: str) -> tuple[list[str], str]:
    """The parameters and the result in `(Double, Optional<UnsafePointer<Int>>) -> Double`."""
    parameters, depth, start = list[str](), 0, 1
    for sign in re.finditer(r"->|[(<,>)]", function):
        depth += (sign[0] in ("(", "<")) - (sign[0] in (")", ">"))
        if depth == 0 or (depth == 1 and sign[0] == ","):
            parameters.append(function[start : sign.start()].strip())
            start = sign.end()
        if depth == 0:
            break
    return [each for each in parameters if each], function[start:].removeprefix(" -> ")


def _addressor(sil: str, variable: str) -> str:
    found = re.search(rf"// {variable}\.unsafeMutableAddressor.*\n(?://.*\n)*sil [^@]*(@\S+)", sil)
    assert found is not None
    return found[1]


def _through_addressor(text: str, name: str, addressor: str) -> str:
    """Reaches a C variable as SIL reaches one of Swift, which is initialized on first use."""
    type = "$@convention(thin) () -> Builtin.RawPointer"

    def calling(found: re.Match[str]) -> str:
        value, address, place = found.groups()
        return (
            f"  {value}_addressor = function_ref {addressor} : {type}{place}\n"
            f"  {value}_pointer = apply {value}_addressor() : {type}{place}\n"
            f"  {value} = pointer_to_address {value}_pointer to [strict] {address}{place}"
        )

    return re.sub(
        rf"(?m)^  (%\d+) = global_addr @{name} : (.*?)((?:, (?:loc|scope) .*)?)$", calling, text
    )
