"""The `plugin` command, which the SwiftPM plugin runs for a target."""

import os
import shlex
import sys
from argparse import ArgumentError, Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from ad_dialect.diagnostics import positions
from ad_dialect.errors import CompileError, SiladError
from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from silad.cli.inputs import parameter_list, settings_of
from silad.cli.options import mark_options_parser
from silad.driver.catalog import Catalog
from silad.driver.origin import Origin
from silad.driver.shims import ShimPart, ShimRequest, compile_part, shim_source
from silad.driver.unit import Unit
from silad.frontends.marks import Differentiable, Mark, Options, marks_in
from silad.frontends.packages.loading import load_description
from silad.frontends.packages.running_build import conditions, describe_build, target_triple
from silad.frontends.sources import read_file
from silad.lowering.llvm.target.machine import Machine
from silad.lowering.native.toolchain import choose_machine, link_shared, vector_unit
from silad.storage.atomic import write_atomically


def plugin(options: Namespace) -> int:
    # The sources mean what the compiler of this build takes them for.
    os.environ["PATH"] = os.pathsep.join([options.toolchain, os.environ.get("PATH", "")])
    os.environ.setdefault("CC", shlex.quote(os.path.join(options.toolchain, "clang")))
    description = describe_build(Path(options.plan), options.module)
    (module,) = (each for each in description.modules if each.name == options.module)
    marks = [mark for path in module.sources for mark in marks_in(read_file(path))]
    asked = [mark for mark in marks if isinstance(mark, Differentiable)]
    output = Path(options.output)
    library = output.with_suffix(".so")
    if not asked:
        message = f"no function of {module.name} has the comment '// silad: differentiable'"
        print(Mark(module.sources[0], 1).diagnostic("warning", message), file=sys.stderr)
        _write_changed({output: b"", library: b""})
        return 0
    chosen = _chosen_options([mark for mark in marks if isinstance(mark, Options)])
    machine = choose_machine(target_triple(module), chosen.cpu)
    origin = Origin(load_description(description), settings_of(chosen, vector_unit(machine)))
    compiled = origin.cached(("plugin", asked, machine), lambda: _compile(origin, asked, machine))
    parts = list(_registered(compiled, is_whole=Path(options.plan).stem == "release"))
    source = shim_source(parts, library.name, conditions(module, description.modules))
    code = link_shared([part.code for part in parts], machine, library.name) if parts else b""
    _write_changed({output: source.encode(), library: code})
    return 0


def _registered(compiled: Sequence[tuple[Mark, ShimPart]], is_whole: bool) -> Iterator[ShimPart]:
    for mark, part in compiled:
        if is_whole or not part.is_declared:
            yield part
        else:
            message = (
                "a debug build keeps swiftc's own derivative of a function that is "
                "@differentiable; remove that attribute, or mark a function that calls this one"
            )
            print(mark.diagnostic("warning", message), file=sys.stderr)


def _write_changed(files: dict[Path, bytes]) -> None:
    """An edit within a function changes only the library, so swiftc need not see the shim again."""
    same = [path for path, data in files.items() if path.is_file() and path.read_bytes() == data]
    write_atomically({path: data for path, data in files.items() if path not in same})


def _chosen_options(marks: Sequence[Options]) -> Namespace:
    parser = mark_options_parser()
    chosen = parser.parse_args([])
    for mark in marks:
        try:
            _, unknown = parser.parse_known_args(shlex.split(mark.words), chosen)
            if unknown:
                raise ValueError(f"unknown option '{unknown[0]}'")
            settings_of(chosen, None)
        except (ArgumentError, ValueError) as error:
            raise CompileError(mark.diagnostic("error", str(error))) from None
    return chosen


def _compile(
    origin: Origin, marks: Sequence[Differentiable], machine: Machine
) -> list[tuple[Mark, ShimPart]]:
    """Reports the faults of all functions at once."""
    catalog, parts, errors = Catalog(origin), list[tuple[Mark, ShimPart]](), list[str]()
    grouped = defaultdict[tuple[str, str | None], list[Differentiable]](list)
    for mark, symbol in origin.with_unit(lambda unit: list(_marked(unit, marks))):
        grouped[symbol, mark.wrt].append(mark)
    for (symbol, wrt), same in grouped.items():
        request = ShimRequest(
            catalog.recipe(symbol).target,
            parameter_list(wrt) if wrt else (),
            tuple(mark.clause for mark in same if mark.clause),
            is_loaded=True,
        )
        try:
            part = origin.with_unit(partial(compile_part, request=request, machine=machine))
            parts.append((same[0], part))
        except CompileError as error:
            errors += str(error), same[0].diagnostic("note", "this comment asks for the derivative")
        except SiladError as error:
            errors.append(same[0].diagnostic("error", str(error)))
    if errors:
        raise CompileError("\n".join(errors))
    return parts


def _marked(unit: Unit, marks: Sequence[Differentiable]) -> Iterator[tuple[Differentiable, str]]:
    """Each mark with the symbol of the function below it."""
    by_file = defaultdict[str, list[tuple[int, int, str]]](list)
    for symbol, op in unit.functions.items():
        for position in positions(op)[:1]:
            file, line, column = position.rsplit(":", 2)
            by_file[file].append((int(line), int(column), symbol))
    for mark in marks:
        below = (s for line, _, s in sorted(by_file[mark.file]) if _is_declared(s, line, mark))
        if symbol := next(below, None):
            yield mark, symbol
        elif "#if" not in read_file(mark.file).text:
            raise CompileError(mark.diagnostic("error", "the declaration below has no body"))


def _is_declared(symbol: str, line: int, mark: Differentiable) -> bool:
    if line < mark.declaration_line:
        return False
    found = try_demangle(symbol)
    if found is None:
        return line == mark.declaration_line
    if found.kind is SymbolKind.GETTER:
        # A getter stands where its `get` does.
        is_function = "func " in mark.declaration
        return not is_function and found.base_name in mark.declaration
    return line == mark.declaration_line and found.kind in (SymbolKind.FUNCTION, SymbolKind.INIT)
