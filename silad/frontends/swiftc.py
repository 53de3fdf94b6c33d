"""Swift source to raw SIL, through the Swift compiler."""

import os
import re
import shlex
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from ad_dialect.errors import CompileError
from silad.frontends.argument_labels import with_labels
from silad.frontends.sources import BuildOptions, SourceFile, read_file
from silad.frontends.tools import files_in_rule, find_tool, try_tool
from silad.storage import cache

_EMIT_SIL = ("-emit-silgen", "-wmo", "-o", "-")
# From three inputs on, the driver would name its outputs in a file, which excludes our own list of
# dependencies.
_FLAGS = ("-module-name", "main", "-suppress-warnings", "-driver-filelist-threshold=1000000000")
SIL_FLAGS = (
    *("-Xllvm", "-sil-print-debuginfo", "-diagnostic-style", "llvm"),
    # Swift 6 checks that closures run on their actor. Without concurrency they always do.
    "-disable-dynamic-actor-isolation",
)

_TOP_LEVEL_TYPE = re.compile(
    r"^(?:[@\w]\S* )*?(?:struct|class|enum|protocol|typealias) (\w+)", re.MULTILINE
)
_TOP_LEVEL_ALIAS = re.compile(r"^(?:[@\w]\S* )*?typealias .*\n", re.MULTILINE)

_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "OBJC_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")
_SEARCH_OPTIONS = ("-I", "-F", "-isystem", "-iquote", "-idirafter")


@dataclass(frozen=True)
class _Output:
    sil: str

    imports: tuple[cache.FileIdentity, ...] | None
    """The files that swiftc read besides the sources. `None` if what it saw is in doubt."""


@dataclass(frozen=True)
class _Swiftc:
    """The compiler, and the folder to which the names of its inputs are relative."""

    path: str
    folder: str | None
    flags: tuple[str, ...]

    def run(
        self, *arguments: str, action: Sequence[str] = _EMIT_SIL
    ) -> subprocess.CompletedProcess[str]:
        command = [self.path, *action, *_FLAGS, *SIL_FLAGS, *self.flags, *arguments]
        return try_tool(command, self.folder)

    def locate(self, name: str) -> str:
        return os.path.join(self.folder or "", name)


def emit_sil(
    sources: Sequence[SourceFile], options: BuildOptions, folder: str | None = None
) -> str:
    """
    The files, whose names are relative to `folder`, as one module.

    They are compiled as a library if they can be, since a library initializes its globals on first
    use, whereas a script leaves that to its top-level code.
    """
    alternative = ", or load the .sil that `swiftc -emit-silgen` writes"
    path = find_tool("swiftc", sources[0].name, "Swift source", alternative)
    swiftc = _Swiftc(path, folder, without_warning_flags(options.swiftc_args))
    toolchain = _toolchain(swiftc) if cache.folder() else None
    key = ("sil", toolchain, tuple(sources), options)
    output: _Output | None = cache.read(key) if toolchain else None
    if output is None or not _is_current(output):
        output = _compile(swiftc, sources, options.prefer_script)
        if toolchain and output.imports is not None:
            cache.write(key, output)
    return output.sil


def emit_sil_of_text(source: SourceFile, options: BuildOptions) -> str:
    with TemporaryDirectory() as folder:
        Path(folder, source.name).write_bytes(source.text.encode())
        return emit_sil([source], options, folder)


def without_warning_flags(flags: Sequence[str]) -> tuple[str, ...]:
    """swiftc refuses to both hide warnings and fail on them."""
    kept: list[str] = []
    words = iter(flags)
    for word in words:
        if word.startswith("-X"):
            kept += (word, *islice(words, 1))
        elif word in ("-Werror", "-Wwarning"):
            next(words, None)
        elif word not in ("-warnings-as-errors", "-no-warnings-as-errors"):
            kept.append(word)
    return tuple(kept)


def _toolchain(swiftc: _Swiftc) -> object:
    """
    What stands for the compiler in a key: the command that its driver would run, since `swiftc` may
    be a launcher that chooses a toolchain or adds flags. `None` if no key can describe it.
    """
    if any(os.environ.get(variable) for variable in _SEARCH_VARIABLES):
        return None
    done = swiftc.run("-###", "-")
    try:
        frontend, *options = shlex.split(done.stdout)
        programs = cache.file_identity(swiftc.path), cache.file_identity(frontend)
    except (ValueError, OSError):
        return None
    # A file that appears on a search path changes what is imported, and no earlier run names it.
    if done.returncode or any(option.startswith(_SEARCH_OPTIONS) for option in options):
        return None
    return programs, options


def _is_current(output: _Output) -> bool:
    try:
        return all(cache.file_identity(file.path) == file for file in output.imports or ())
    except OSError:
        return False


def _compile(swiftc: _Swiftc, sources: Sequence[SourceFile], as_script: bool) -> _Output:
    started = time.time_ns()
    before = _on_disk(swiftc, sources)
    with TemporaryDirectory() as scratch:
        inputs = [
            _input(source, Path(scratch, str(number))) for number, source in enumerate(sources)
        ]
        listing = Path(scratch, "dependencies")
        tracking = ("-track-system-dependencies", "-emit-dependencies-path", str(listing))
        options = [word for option in tracking for word in ("-Xfrontend", option)]

        modes = [(), ("-parse-as-library",)]
        mode, other_mode = modes if as_script else reversed(modes)
        done = swiftc.run(*mode, *options, *inputs)
        if done.returncode and _wants_other_mode(done.stderr):
            mode = other_mode
            done = swiftc.run(*mode, *options, *inputs)
        if _has_namesakes(done.stdout):
            inputs = _with_distinct_names(swiftc, sources, inputs, Path(scratch))
            done = swiftc.run(*mode, *options, *inputs)
            # swiftc writes out what an alias stands for, so the alias could only hide a type.
            done.stdout = _TOP_LEVEL_ALIAS.sub("", done.stdout)
        if done.returncode:
            message = done.stderr.strip() or f"swiftc failed with status {done.returncode}"
            raise CompileError(message)
        sil = with_labels(
            done.stdout, lambda _: swiftc.run(*mode, *inputs, action=["-dump-ast"]).stdout
        )
        if before is None or before != _on_disk(swiftc, sources):
            return _Output(sil, None)
        return _Output(sil, _imports(swiftc, listing, inputs, started))


def _has_namesakes(sil: str) -> bool:
    """Whether types that are private to their files have one name."""
    names = _TOP_LEVEL_TYPE.findall(sil.partition("\nsil_scope ")[0])
    return len(set(names)) < len(names)


def _with_distinct_names(
    swiftc: _Swiftc, sources: Sequence[SourceFile], inputs: Sequence[str], scratch: Path
) -> list[str]:
    from silad.frontends.namesakes import renamed_sources

    paths = [swiftc.locate(source.name) for source in sources]
    texts = renamed_sources([paths], ())
    return [
        _copy(SourceFile(source.name, texts[path]), scratch / f"renamed{number}")
        if path in texts
        else inputs[number]
        for number, (source, path) in enumerate(zip(sources, paths))
    ]


def _on_disk(swiftc: _Swiftc, sources: Sequence[SourceFile]) -> list[cache.FileIdentity] | None:
    """The files of the sources, or `None` if one has been saved since it was read."""
    paths = [swiftc.locate(source.name) for source in sources]
    try:
        files = [cache.file_identity(path) for path in paths]
        unchanged = all(
            os.path.isfile(path) and read_file(path).text == source.text
            for path, source in zip(paths, sources)
        )
    except (OSError, CompileError):
        return None
    return files if unchanged else None


def _imports(
    swiftc: _Swiftc, listing: Path, inputs: Sequence[str], started: int
) -> tuple[cache.FileIdentity, ...] | None:
    """The files that swiftc read besides its inputs. `None` if what it saw is in doubt."""
    try:
        names = [name for name in files_in_rule(listing) if name not in inputs]
    except OSError:
        return None
    return cache.settled_files(map(swiftc.locate, names), started) or None


def _wants_other_mode(errors: str) -> bool:
    signs = ("at the top level", "top-level code", "hashbang line", "does not bind any variables")
    return any(sign in errors for sign in signs)


def _input(source: SourceFile, scratch: Path) -> str:
    """The argument by which swiftc reads a source."""
    path = source.name
    if not path.endswith(".swift"):
        # swiftc takes `MODEL.SWIFT` for an object file.
        return _copy(source, scratch)
    # swiftc takes these for an option and a file of options, even after a leading `./`.
    return os.path.abspath(path) if os.path.normpath(path).startswith(("-", "@")) else path


def _copy(source: SourceFile, scratch: Path) -> str:
    """Positions in the copy name the original."""
    name = source.name
    if not name.isprintable() or '"' in name or "\\" in name:
        raise CompileError(f"{name}: error: swiftc needs this name to end in .swift")
    text = re.sub(r"\A#!", "//", source.text)
    copy = scratch / f"{Path(name).stem}.swift"
    scratch.mkdir()
    copy.write_bytes(f'#sourceLocation(file: "{name}", line: 1)\n{text}'.encode())
    return str(copy)
