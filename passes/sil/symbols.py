"""Lists the symbols that a module exports, as a linker or another module expects to find them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from ad_dialect.diagnostics import compile_error
from sil_dialect.mangling.derivatives import Mangler, Part
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp, GlobalOp, functions_of

_DERIVATIVES: tuple[Part, ...] = ("jvp", "vjp")
_EXPORTED = ("public", "package")


def _is_exported(op: FuncOp | DifferentiabilityWitnessOp) -> bool:
    return op.linkage.data in _EXPORTED and not op.is_declaration


def _promised_by(
    witness: DifferentiabilityWitnessOp, functions: Mapping[str, FuncOp], mangler: Mangler
) -> Iterator[str]:
    """The names follow from the witness alone, so they are the same before differentiation."""
    original = witness.original.string_value()
    type, signature = functions[original].function_type, witness.signature
    parameters, results = witness.parameter_indices, witness.result_indices
    yield mangler.witness(witness.kind.data, original, type, parameters, results, signature)
    for part, reference in zip(_DERIVATIVES, (witness.jvp, witness.vjp)):
        name = mangler.derivative(part, original, type, parameters, results, signature)
        if reference and not (name in functions and _is_exported(functions[name])):
            what = f"the {part.upper()} of '{readable_name(original)}'"
            raise compile_error(witness, f"{what} is not exported as '{name}'")
        yield name


def public_symbols(module: ModuleOp) -> list[str]:
    functions, mangler = functions_of(module), Mangler(module)
    names = {name for name, function in functions.items() if _is_exported(function)}
    for op in module.ops:
        if isinstance(op, GlobalOp) and op.linkage.data in _EXPORTED:
            names.add(op.sym_name.data)
        elif isinstance(op, DifferentiabilityWitnessOp) and _is_exported(op):
            names.update(_promised_by(op, functions, mangler))
    return sorted(names)


@dataclass(frozen=True)
class SymbolsTarget(Target):
    """Public functions, globals, differentiability witnesses and derivatives, one on a line."""

    name = "sil-symbols"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write("".join(f"{name}\n" for name in public_symbols(module)))
