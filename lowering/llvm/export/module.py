"""The text of a module: its data, its functions and their attributes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, cast

from xdsl.context import Context
from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    ModuleOp,
    StringAttr,
)
from xdsl.utils.hints import isa
from xdsl.utils.target import Target

from ad_dialect.diagnostics import compile_error
from silad.lowering.llvm.export.instructions import FunctionText, ModuleText
from silad.lowering.llvm.export.spelling import quoted, spell_bytes, spell_type
from silad.lowering.llvm.target.llvmlite import binding


def _data(op: llvm.GlobalOp) -> Iterator[str]:
    kind = "global" if op.constant is None else "unnamed_addr constant"
    yield f"@{quoted(op.sym_name.data)} = {op.linkage.linkage.data} {kind} "
    yield f"{spell_type(op.global_type)} "
    if isinstance(op.value, StringAttr):
        yield from spell_bytes(op.value.data.encode())
    elif isa(op.value, DenseIntOrFPElementsAttr):
        yield from spell_bytes(op.value.data.data)
    elif op.linkage.linkage.data != "external":
        yield "undef"
    yield "\n" if op.alignment is None else f", align {op.alignment.value.data}\n"


def _is_distinct(attributes: ArrayAttr[DictionaryAttr] | None, index: int) -> bool:
    return attributes is not None and "llvm.noalias" in attributes.data[index].data


def _prototype(op: llvm.FuncOp) -> str:
    type, linkage = op.function_type, op.linkage.linkage.data
    words = [] if linkage == "external" else [linkage]
    if _is_distinct(op.res_attrs, 0):
        words.append("noalias")
    inputs = [
        f"{spell_type(input)}{' noalias' * _is_distinct(op.arg_attrs, index)} %{index}"
        for index, input in enumerate(type.inputs)
    ]
    if type.is_variadic:
        inputs.append("...")
    words += (spell_type(type.output), f"@{quoted(op.sym_name.data)}({', '.join(inputs)})")
    for attribute in cast(ArrayAttr[StringAttr], op.passthrough or ()):
        key, _, value = attribute.data.partition("=")
        words.append(f'"{key}"="{value}"' if value else key)
    return " ".join([*words, "nounwind"])


def export(module: ModuleOp, triple: str, data_layout: str = "") -> str:
    """The module as LLVM's textual IR."""
    parts = [f'target triple = "{triple}"\ntarget datalayout = "{data_layout}"\n\n']
    functions: dict[str, llvm.FuncOp] = {}
    for op in module.ops:
        if isinstance(op, llvm.GlobalOp):
            parts += _data(op)
        elif isinstance(op, llvm.FuncOp):
            functions[op.sym_name.data] = op
        else:
            raise compile_error(op, f"'{op.name}' is not in the llvm dialect: run ad-lower-to-llvm")
    text = ModuleText(functions)
    for op in functions.values():
        if op.body.first_block is None:
            parts.append(f"\ndeclare {_prototype(op)}\n")
        else:
            parts += (f"\ndefine {_prototype(op)} {{\n", *FunctionText(text, op).lines(), "}\n")
    parts += text.intrinsics.values()
    parts += (f"!{number} = {node}\n" for number, node in enumerate(text.metadata))
    return "".join(parts)


@dataclass(frozen=True)
class LLVMIRTarget(Target):
    """LLVM IR for this machine, from what `ad-lower-to-llvm` leaves."""

    name = "ad-llvm"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(export(module, binding.get_process_triple()))
