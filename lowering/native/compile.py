"""From core IR to a program for this process, or to a file for any machine."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from ad_dialect.diagnostics import compile_error
from silad import progress
from silad.lowering.abi import frame as frames
from silad.lowering.abi.shapes import Signature
from silad.lowering.llvm.conversion.functions import Functions
from silad.lowering.llvm.definitions import define_functions
from silad.lowering.llvm.emit.builder import LLVMModule
from silad.lowering.llvm.emit.options import Options
from silad.lowering.llvm.emit.routine import Routine
from silad.lowering.llvm.entries import define_call, define_release
from silad.lowering.llvm.export.module import export
from silad.lowering.llvm.runtime import loans, pool, traps
from silad.lowering.llvm.target.c_library import has_symbol
from silad.lowering.llvm.target.machine import HOST, Machine, Output, generate, host_features
from silad.lowering.native.jit.loans import lendable_results
from silad.lowering.native.jit.program import Entry, NativeProgram, call_symbol, release_symbol

Form = Output | Literal["mlir"]

_DEFAULTS = Options()
_NEARLY_ALL = 0.9
_IS_DARWIN = sys.platform == "darwin"


@dataclass(frozen=True)
class CEntry:
    """A function that C calls under this symbol."""

    symbol: str
    signature: Signature

    written: frozenset[int] = frozenset()
    """The parameters that no other may overlap."""


def _op_count(roots: Iterable[Operation]) -> int:
    return sum(1 for root in roots for _ in root.walk())


def _is_mostly_unoptimized(unit: LLVMModule) -> bool:
    """Whether nearly all the code is in functions that are too large to optimize."""
    functions = list(unit.functions.values())
    giants = [f for f in functions if StringAttr("optnone") in (f.passthrough or ())]
    if not giants:
        return False
    return _op_count(giants) > _NEARLY_ALL * _op_count(functions)


def _prepare(unit: LLVMModule, machine: Machine, output: Output) -> Callable[[], bytes]:
    # Above level zero, allocating registers takes time quadratic in the size of a block.
    level = 0 if _is_mostly_unoptimized(unit) else 3
    text = export(ModuleOp(unit.ops()), machine.full_triple, machine.data_layout)
    return lambda: generate(text, machine.target_machine(level), output)


def _finish(unit: LLVMModule, machine: Machine, form: Form) -> bytes:
    if form == "mlir":
        return f"{ModuleOp(unit.ops())}\n".encode()
    return _prepare(unit, machine, form)()


def _lower_for_python(
    module: ModuleOp, entries: Mapping[str, Entry], options: Options
) -> LLVMModule:
    progress.reach(progress.Stage.CONVERT)
    unit = LLVMModule(replace(options, darwin=_IS_DARWIN), imports_runtime=True)
    functions = Functions(module, unit)
    roots = [functions.find(name, None) for name in entries]
    define_functions(functions, roots, exported=False)
    for index, (root, entry) in enumerate(zip(roots, entries.values())):
        define_call(functions, root, entry.signature, call_symbol(index), entry.by_reference)
        if frames.returns_memory(entry.signature):
            define_release(functions, entry.signature, release_symbol(index))
    return unit


@lru_cache(maxsize=1024)
def _runtime_object(routines: frozenset[Routine], tape_limit: int) -> bytes:
    """Compiled apart, because it is most of a small program, and programs need the same parts."""
    unit = LLVMModule(Options(tape_limit=tape_limit, darwin=_IS_DARWIN))
    for routine in sorted(routines, key=lambda routine: routine.prototype.name):
        routine.export(unit)
    return _finish(unit, HOST, "obj")


def prepare_program(
    module: ModuleOp, entries: Mapping[str, Entry], options: Options = _DEFAULTS
) -> Callable[[], NativeProgram]:
    """
    Lowers what `entries` reach, for calls from Python. The module is only read. The result runs
    LLVM, and touches no IR.
    """
    unit = _lower_for_python(module, entries, options)
    called = [traps.run, pool.drain] if pool.is_used(unit) else [traps.run]
    if pool.is_used(unit) and any(lendable_results(each.signature) for each in entries.values()):
        called += (loans.lend, loans.take_back)
    symbols = [routine.prototype.name for routine in called]
    symbols += (
        name
        for name, function in unit.functions.items()
        if function.body.first_block is not None and function.linkage.linkage.data == "external"
    )
    with progress.unreported():
        runtime = _runtime_object(frozenset((*called, *unit.imports)), options.tape_limit)
    code = _prepare(unit, HOST, "obj")
    return lambda: NativeProgram(
        (runtime, code()), dict(entries), tuple(symbols), HOST.full_triple, host_features()
    )


def show_program(
    module: ModuleOp, entries: Mapping[str, Entry], options: Options, form: Form
) -> bytes:
    """What `prepare_program` compiles, in another form."""
    return _finish(_lower_for_python(module, entries, options), HOST, form)


def _lower_for_c(
    module: ModuleOp, names: Iterable[str], symbols: Sequence[str], options: Options, on: Machine
) -> tuple[Functions, list[func.FuncOp]]:
    progress.reach(progress.Stage.CONVERT)
    unit = LLVMModule(replace(options, darwin=on.is_darwin, interruptible=False))
    functions = Functions(module, unit, reserved=symbols)
    roots = [functions.find(name, None) for name in names]
    define_functions(functions, roots, exported=False)
    for root, symbol in zip(roots, symbols):
        if has_symbol(symbol) or symbol in unit.functions:
            raise compile_error(root, f"the symbol '{symbol}' is taken")
    return functions, roots


def emit(
    module: ModuleOp, entries: Mapping[str, CEntry], options: Options, machine: Machine, form: Form
) -> bytes:
    """Compiles what `entries` reach, for calls from C. The module is only read."""
    from silad.lowering.llvm.c_entries import define_c_entry

    symbols = [entry.symbol for entry in entries.values()]
    functions, roots = _lower_for_c(module, entries, symbols, options, machine)
    for root, entry in zip(roots, entries.values()):
        define_c_entry(functions, root, entry.signature, entry.symbol, entry.written)
    return _finish(functions.unit, machine, form)


def emit_steps(
    module: ModuleOp, steps: Sequence[str], symbol: str, options: Options, machine: Machine
) -> bytes:
    """An object for a Swift shim, in which one C function runs each of these."""
    from silad.lowering.llvm.shim_entry import define_shim_entry

    functions, roots = _lower_for_c(module, steps, [symbol], options, machine)
    define_shim_entry(functions, roots, symbol)
    return _finish(functions.unit, machine, "obj")
