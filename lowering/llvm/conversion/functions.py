"""Which functions of a module are lowered, and under what names and prototypes."""

from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import quote

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from silad.lowering.llvm.conversion.core_types import TypeConverter, parts_of
from silad.lowering.llvm.conversion.externals import external
from silad.lowering.llvm.conversion.function_plans import FunctionPlan, plan_functions
from silad.lowering.llvm.conversion.views import StaticLayout
from silad.lowering.llvm.emit.builder import LLVMBuilder, LLVMModule, Prototype
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.target.c_library import has_symbol
from silad.passes.analysis.call_graph import CallGraph

_LARGE = 3_000
"""In ops. Beyond this, each part of a program has little of its run, and LLVM takes seconds."""

_HARMLESS = " !#$&'()*+,/:;<=>?[]^`{|}"
"""In a quoted symbol. Assemblers differ on what a backslash, a quote or an `@` means there."""


class Functions:
    """The functions of the core `module`, as code in `unit` names and calls them."""

    def __init__(self, module: ModuleOp, unit: LLVMModule, reserved: Iterable[str] = ()):
        self.unit = unit
        self.types = TypeConverter()
        self._graph = CallGraph(module)
        self.symbols = self._graph.symbols
        self._reserved = frozenset(reserved)
        self._prototypes: dict[func.FuncOp, Prototype] = {}
        self._plans: dict[func.FuncOp, FunctionPlan] = {}
        self.is_large = False
        """Whether the runtime is called rather than inlined, outside the innermost loops."""

    def find(self, name: str, where: Operation | None) -> func.FuncOp:
        if not isinstance(function := self.symbols.get(name), func.FuncOp):
            raise compile_error(where, f"there is no function '{name}'")
        return function

    def plan(self, roots: Sequence[func.FuncOp]) -> Mapping[func.FuncOp, FunctionPlan]:
        """The functions that `roots` reach. Only those have a prototype."""
        self._plans = plan_functions(roots, self._graph)
        self.is_large = sum(plan.size for plan in self._plans.values()) > _LARGE
        return self._plans

    def prototype(self, function: func.FuncOp, where: Operation) -> Prototype:
        if (found := self._prototypes.get(function)) is None:
            is_ours = not function.is_declaration
            found = self._defined(function) if is_ours else self._external(function, where)
            self._prototypes[function] = found
        return found

    def _defined(self, function: func.FuncOp) -> Prototype:
        inputs: list[Attribute] = [ptr]
        distinct: set[int] = set()
        for index, type in enumerate(function.function_type.inputs):
            converted = self.types(type, function)
            marks = function.arg_attrs.data[index].data if function.arg_attrs else ()
            if isinstance(converted, StaticLayout) and "llvm.noalias" in marks:
                # Its base, which follows the block to free.
                distinct.add(len(inputs) + 1)
            inputs += parts_of(converted)
        outputs = function.function_type.outputs
        results = [part for type in outputs for part in parts_of(self.types(type, function))]
        if len(results) > 1:
            results = [llvm.LLVMStructType.from_type_list(results)]
        attributes = self._plans[function].attributes
        name = self._symbol(function.sym_name.data)
        result = results[0] if results else None
        return Prototype(name, tuple(inputs), result, attributes, frozenset(distinct))

    def _symbol(self, name: str) -> str:
        """A name that neither LLVM, an assembler, the C library nor the runtime gives a meaning."""
        escaped = quote(name, _HARMLESS, errors="surrogatepass")
        is_plain = escaped == name and name[:1].isalpha()
        if is_plain and not name.startswith(("llvm.", "silad.")):
            if name not in self._reserved and not has_symbol(name):
                return name
        return "silad.function." + escaped

    def _external(self, function: func.FuncOp, where: Operation) -> Prototype:
        name, signature = function.sym_name.data, function.function_type
        if (prototype := external(name, self.unit.options.darwin)) is None:
            raise compile_error(where, f"'{name}' has no body, and is not a known C function")
        results = [] if prototype.result is None else [prototype.result]
        for declared, actual in (
            (signature.inputs, prototype.inputs),
            (signature.outputs, results),
        ):
            if [self.types(type, where) for type in declared] != list(actual):
                expected = FunctionType.from_lists(prototype.inputs, results)
                raise compile_error(where, f"'{name}' has the type {expected} in the C library")
        self.unit.declare(prototype)
        return prototype

    def call(
        self, b: LLVMBuilder, function: func.FuncOp, parts: Sequence[SSAValue], where: Operation
    ) -> Sequence[SSAValue]:
        prototype = self.prototype(function, where)
        call = b.call(prototype, parts if function.is_declaration else [b.context, *parts])
        is_struct = isinstance(prototype.result, llvm.LLVMStructType)
        return b.unpack(call.results[0]) if is_struct else call.results
