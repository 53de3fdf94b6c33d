"""The `compile` command."""

import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from silad.cli.inputs import open_catalog, parameter_list, varied_parameters
from silad.cli.matrices import check_mode, matrix_recipe
from silad.driver.catalog import Catalog
from silad.driver.exports import export
from silad.driver.recipe import Recipe
from silad.frontends.table import front_end_for
from silad.lowering.llvm.target.machine import Machine
from silad.lowering.native.compile import Form
from silad.lowering.native.header import identifier, is_symbol, shim_header
from silad.lowering.native.toolchain import choose_machine, link_shared, vector_unit
from silad.plans.steps import Gradient, Pullback, Pushforward, Target
from silad.storage.atomic import write_atomically

_KINDS = ("grad", "vjp", "jvp", "jacobian", "hessian", "value")

_FORM_OF_SUFFIX = {
    ".so": "shared",
    ".dylib": "shared",
    ".s": "asm",
    ".ll": "llvm",
    ".mlir": "mlir",
    ".swift": "swift",
}


def _target(recipe: Recipe, kind: str, wrt: str | None, mode: str | None) -> Target:
    if kind == "value":
        if wrt is not None:
            raise ValueError("--wrt has no meaning with --value")
        return recipe.target
    argnums = varied_parameters(recipe, wrt)
    if kind in ("jacobian", "hessian"):
        return matrix_recipe(recipe, argnums, kind, mode).target
    steps = {
        "grad": Gradient(argnums, with_value=True),
        "vjp": Pullback(argnums),
        "jvp": Pushforward(argnums),
    }
    return replace(recipe.target, steps=(steps[kind],))


def _check_outputs(outputs: Sequence[Path], inputs: Sequence[str]) -> None:
    if len(set(outputs)) != len(outputs):
        raise ValueError(f"-o {outputs[0]} is also the name of a file that goes beside it")
    for output in outputs:
        if output.exists() and any(output.samefile(name) for name in inputs):
            raise ValueError(f"{output} is an input, and would be overwritten")


def _what_to_compile(options: Namespace, form: str) -> tuple[str, str]:
    """The kind of derivative, or "value", and the name of the function."""
    kind = next(k for k in _KINDS if getattr(options, k) is not None)
    check_mode(kind, options.mode)
    name: str = getattr(options, kind)
    if form != "swift":
        return kind, name
    if kind not in ("grad", "vjp"):
        raise ValueError("--emit swift registers a pullback, so it needs --grad or --vjp")
    return "vjp", name


def _c_symbol(chosen: str | None, name: str, kind: str) -> str:
    without_labels = name.partition("(")[0]
    symbol = chosen or identifier(f"{without_labels}_{kind}")
    if not is_symbol(symbol):
        raise ValueError(f"--symbol {symbol!r} cannot name a C function")
    return symbol


def _form_of_code(form: str) -> Form:
    """A shared library is linked from an object."""
    match form:
        case "asm" | "llvm" | "mlir":
            return form
        case _:
            return "obj"


def _shim(catalog: Catalog, name: str, options: Namespace, on: Machine) -> tuple[str, bytes, str]:
    """The Swift file, the object and the header."""
    from silad.driver.shims import ShimRequest, compile_part, shim_source

    name, *clauses = re.split(r"\s+where\s+", name)
    wrt = () if options.wrt is None else parameter_list(options.wrt)
    request = ShimRequest(catalog.recipe(name).target, wrt, tuple(clauses), options.symbol)
    part = catalog.origin.with_unit(lambda unit: compile_part(unit, request, on))
    if part.is_declared:
        advice = f"'{name}' is @differentiable, so build its module with `swiftc -wmo`"
        print(f"{options.words[0]}: warning: {advice}", file=sys.stderr)
    return shim_source([part]), part.code, shim_header(part.symbol)


def compile_(options: Namespace) -> int:
    output = Path(options.output)
    if not output.name:
        raise ValueError("-o needs the name of a file")
    form: str = options.emit or _FORM_OF_SUFFIX.get(output.suffix.lower(), "obj")
    kind, name = _what_to_compile(options, form)
    symbol = _c_symbol(options.symbol, name, kind)
    machine = choose_machine(options.target, options.cpu)
    for path in options.words:
        if front_end := front_end_for(path):
            front_end.check_portability(path, machine)
    catalog = open_catalog(options.words, options, vector_unit=vector_unit(machine))

    header_path, object_path = output.with_suffix(".h"), output.with_suffix(".o")
    _check_outputs(
        [output, header_path, *([object_path] if form == "swift" else [])], options.words
    )

    if form == "swift":
        source, code, header = _shim(catalog, name, options, machine)
        files = {output: source.encode(), object_path: code}
    else:
        recipe = catalog.recipe(name)
        target = _target(recipe, kind, options.wrt, options.mode)
        exported = recipe.origin.with_unit(
            lambda unit: export(unit, target, symbol, machine, _form_of_code(form))
        )
        code, header = exported.code, exported.header
        files = {output: link_shared([code], machine, output.name) if form == "shared" else code}
    # Nothing goes beside a pipe or a device.
    if output.is_file() or not output.exists():
        files[header_path] = header.encode()
    write_atomically(files)
    return 0
