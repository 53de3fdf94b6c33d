"""The modules of the `swift build` that runs silad's plugin, from the plan that it has written."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ad_dialect.errors import CompileError
from silad.frontends.packages.description import Description, ModuleDescription
from silad.frontends.packages.swiftpm import modules_in_plan
from silad.frontends.sources import read_file

_SHIM = "SiladDerivatives.swift"
_FOR_OPTIMIZING = re.compile(r"-(O|Onone|Osize|whole-module-optimization|enable-default-cmo)")

_DIRECTIVE = re.compile(r"^\s*#(?:if|elseif)\b(.*)", re.MULTILINE)
_NO_FLAG = re.compile(r"\w+\([^()]*\)|//.*|/\*.*|\b(?:true|false)\b|\$\w+")


def describe_build(manifest: Path, module: str) -> Description:
    """`manifest` is `debug.yaml` or `release.yaml` in the scratch folder."""
    plans = list(manifest.parent.glob(f"*/{manifest.stem}/description.json"))
    if not plans:
        raise CompileError(f"{manifest}: error: SwiftPM has left no plan of its build here")
    # There is one for each triple that has been built for.
    plan = max(plans, key=lambda path: path.stat().st_mtime_ns)
    modules = [
        replace(
            each,
            sources=tuple(path for path in each.sources if Path(path).name != _SHIM),
            flags=tuple(flag for flag in each.flags if not _FOR_OPTIMIZING.fullmatch(flag)),
        )
        for each in modules_in_plan(plan, manifest)
    ]
    return Description(module, str(Path.cwd()), modules, ()).narrowed(module)


def target_triple(module: ModuleDescription) -> str:
    return module.flags[module.flags.index("-target") + 1]


def conditions(module: ModuleDescription, others: Iterable[ModuleDescription]) -> dict[str, bool]:
    """Each flag that an `#if` of these modules tests, and whether `module` is compiled with it."""
    sources = (path for each in others if each.language == "swift" for path in each.sources)
    tests = (test for path in sources for test in _DIRECTIVE.findall(read_file(path).text))
    names = {name for test in tests for name in re.findall(r"\w+", _NO_FLAG.sub("", test))}
    joined = (a + b for a, b in zip(module.flags, module.flags[1:]))
    flags = {*module.flags, *joined}
    return {name: f"-D{name}" in flags for name in sorted(names) if name.isidentifier()}
