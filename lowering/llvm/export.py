"""
From the `llvm` and `adllvm` dialects to llvmlite.

`xdsl.backend.llvm` converts the instructions that it knows. This module adds the others, and
what that backend drops: linkage, function attributes, alias classes and flags on intrinsics.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import IO, Any, cast

from xdsl.backend.llvm.convert_op import convert_op, create_constant
from xdsl.backend.llvm.convert_type import convert_type
from xdsl.context import Context
from xdsl.dialects import llvm
from xdsl.dialects.builtin import ArrayAttr, DenseIntOrFPElementsAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.hints import isa
from xdsl.utils.target import Target

from ad_dialect.cfg import reverse_post_order
from ad_dialect.diagnostics import compile_error
from silad.lowering.llvm.emit import extension
from silad.lowering.llvm.target.llvmlite import binding, ir

_type: Callable[[Attribute], Any] = cache(convert_type)
_POINTER = ir.PointerType()

_DATA = "\0"
"""LLVM's text cannot hold this character, so it stands nowhere else."""

_PIECE = 1 << 20


class _Attributes(ir.FunctionAttributes):
    """llvmlite refuses the function attributes that it does not know."""

    def add(self, name: str) -> None:
        set[str].add(cast(set[str], self), name)


@dataclass
class _Callee:
    """llvmlite reads a callee's type from its pointer, which an opaque pointer cannot tell."""

    function_type: Any
    get_reference: Callable[[], str]


def _flags(op: Operation) -> list[str]:
    flags = op.properties["fastmathFlags"]
    assert isinstance(flags, llvm.FastMathAttr)
    return sorted(flag.value for flag in flags.data)


class _Exporter:
    def __init__(self, module: Any):
        self.module = module
        self.values: dict[SSAValue, Any] = {}
        self.blocks: dict[Block, Any] = {}
        self.builder: Any = None
        self._alias_tags: dict[str, Any] = {}
        self.data: list[bytes] = []
        """What each `_DATA` stands for. llvmlite would make an object of every byte."""

    def alias_tag(self, name: str) -> Any:
        if name not in self._alias_tags:
            node, zero = self.module.add_metadata, ir.IntType(64)(0)
            type = node([name, node(["silad"]), zero])
            self._alias_tags[name] = node([type, type, zero])
        return self._alias_tags[name]

    def tuned_loop(self) -> Any:
        node = self.module.add_metadata
        hints = [
            node(["llvm.loop.isvectorized", ir.IntType(32)(1)]),
            node(["llvm.loop.unroll.disable"]),
        ]
        loop = ir.MDValue(self.module, (), name=str(len(self.module.metadata)))
        loop.operands = (loop, *hints)
        return loop

    def define_data(self, op: llvm.GlobalOp) -> None:
        variable = ir.GlobalVariable(self.module, _type(op.global_type), op.sym_name.data)
        variable.linkage = op.linkage.linkage.data
        variable.global_constant = variable.unnamed_addr = op.constant is not None
        variable.align = op.alignment and op.alignment.value.data
        if isinstance(op.value, StringAttr):
            variable.initializer = variable.value_type(bytearray(op.value.data.encode()))
        elif isa(op.value, DenseIntOrFPElementsAttr):
            self.data.append(op.value.data.data)
            variable.initializer = ir.FormattedConstant(variable.value_type, _DATA)

    def declare(self, op: llvm.FuncOp) -> None:
        function = ir.Function(self.module, _type(op.function_type), op.sym_name.data)
        if op.linkage.linkage.data != "external":
            function.linkage = op.linkage.linkage.data
        function.attributes = _Attributes()
        function.attributes.add("nounwind")
        for attribute in cast(ArrayAttr[StringAttr], op.passthrough or ()):
            key, _, value = attribute.data.partition("=")
            function.attributes.add(f'"{key}"="{value}"' if value else key)
        arguments = zip(function.args, op.arg_attrs or ())
        for value, attributes in (*arguments, *zip([function.return_value], op.res_attrs or ())):
            if "llvm.noalias" in attributes.data:
                value.add_attribute("noalias")

    def define(self, op: llvm.FuncOp) -> None:
        function = self.module.get_global(op.sym_name.data)
        order = reverse_post_order(op.body)
        entry, *others = order
        self.blocks = {block: function.append_basic_block() for block in order}
        self.values = dict(zip(entry.args, function.args))
        self.builder = ir.IRBuilder()
        for block in others:
            self.builder.position_at_end(self.blocks[block])
            self.values.update((arg, self.builder.phi(_type(arg.type))) for arg in block.args)
        for block in order:
            self.builder.position_at_end(self.blocks[block])
            for instruction in block.ops:
                self.convert(instruction)

    def convert(self, op: Operation) -> None:
        if (rule := _RULES.get(type(op))) is None:
            convert_op(op, self.builder, self.values, self.blocks)
        else:
            result = rule(self, op, *(self.values[operand] for operand in op.operands))
            if op.results:
                self.values[op.results[0]] = result
        if isinstance(name := op.attributes.get(extension.ALIAS_CLASS), StringAttr):
            self.builder.block.instructions[-1].set_metadata("tbaa", self.alias_tag(name.data))
        if extension.TUNED in op.attributes:
            self.builder.block.terminator.set_metadata("llvm.loop", self.tuned_loop())

    def constant(self, op: llvm.ConstantOp) -> Any:
        return cast(Any, create_constant(op.result.type, op.value))

    def symbol(self, op: llvm.AddressOfOp) -> Any:
        symbol = self.module.get_global(op.global_name.root_reference.data)
        return ir.FormattedConstant(_POINTER, symbol.get_reference())

    def alloca(self, op: llvm.AllocaOp, size: Any) -> Any:
        slot = self.builder.alloca(_type(op.elem_type), size)
        slot.type, slot.align = _POINTER, op.alignment and op.alignment.value.data
        return slot

    def gep(self, op: llvm.GEPOp, pointer: Any, *dynamic: Any) -> Any:
        remaining = iter(dynamic)
        indices = [
            next(remaining) if index == llvm.GEP_USE_SSA_VAL else ir.IntType(32)(index)
            for index in op.rawConstantIndices.iter_values()
        ]
        inbounds = op.inbounds is not None
        return self.builder.gep(pointer, indices, inbounds, source_etype=_type(op.elem_type))

    def _callee_type(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        result = _type(op.results[0].type) if op.results else ir.VoidType()
        return ir.FunctionType(result, [argument.type for argument in arguments])

    def intrinsic(self, op: llvm.CallIntrinsicOp, *arguments: Any) -> Any:
        callee = self.module.globals.get(op.intrin.data)
        if callee is None:
            callee = ir.Function(self.module, self._callee_type(op, arguments), op.intrin.data)
        call = self.builder.call(callee, arguments, fastmath=_flags(op))
        if extension.NO_BUILTIN in op.attributes:
            call.attributes = _Attributes(["nobuiltin"])
        return call

    def call_indirect(self, op: Operation, pointer: Any, *arguments: Any) -> Any:
        callee = _Callee(self._callee_type(op, arguments), pointer.get_reference)
        return self.builder.call(callee, arguments)

    def to_integer(self, op: extension.ConversionOp, value: Any) -> Any:
        type = _type(op.result.type)
        result = getattr(self.builder, op.name.removeprefix("adllvm."))(value, type)
        frozen = ir.Instruction(self.builder.block, type, "freeze", [result])
        self.builder.block.instructions.append(frozen)
        self.builder.position_at_end(self.builder.block)
        return frozen

    def from_unsigned(self, op: extension.UIToFPOp, value: Any) -> Any:
        return self.builder.uitofp(value, _type(op.result.type))

    def compare_lanes(self, op: extension.FCmpOp, lhs: Any, rhs: Any) -> Any:
        return self.builder.fcmp_ordered(op.predicate.data, lhs, rhs)

    def extract_element(self, op: Operation, vector: Any, index: Any) -> Any:
        return self.builder.extract_element(vector, index)

    def select(self, op: Operation, condition: Any, lhs: Any, rhs: Any) -> Any:
        return self.builder.select(condition, lhs, rhs)

    def compare_exchange(self, op: Operation, pointer: Any, expected: Any, value: Any) -> Any:
        return self.builder.cmpxchg(pointer, expected, value, "acq_rel", "monotonic")

    def switch(self, op: extension.SwitchOp, flag: Any) -> None:
        switch = self.builder.switch(flag, self.blocks[op.default])
        for value, block in zip(op.values.get_values(), op.cases):
            switch.add_case(flag.type(value), self.blocks[block])


_RULES: dict[type[Operation], Callable[..., Any]] = {
    llvm.ConstantOp: _Exporter.constant,
    llvm.AddressOfOp: _Exporter.symbol,
    llvm.AllocaOp: _Exporter.alloca,
    llvm.GEPOp: _Exporter.gep,
    llvm.CallIntrinsicOp: _Exporter.intrinsic,
    llvm.SelectOp: _Exporter.select,
    extension.CallIndirectOp: _Exporter.call_indirect,
    extension.FPToSIOp: _Exporter.to_integer,
    extension.FPToUIOp: _Exporter.to_integer,
    extension.UIToFPOp: _Exporter.from_unsigned,
    extension.FCmpOp: _Exporter.compare_lanes,
    extension.ExtractElementOp: _Exporter.extract_element,
    extension.SelectOp: _Exporter.select,
    extension.CmpXchgOp: _Exporter.compare_exchange,
    extension.SwitchOp: _Exporter.switch,
}


def _escaped(data: bytes) -> Iterator[str]:
    for start in range(0, len(data), _PIECE):
        yield "\\" + data[start : start + _PIECE].hex("\\")


def export(module: ModuleOp, triple: str, data_layout: str = "") -> str:
    """The module as LLVM's textual IR."""
    exporter = _Exporter(ir.Module(context=ir.Context()))
    exporter.module.triple, exporter.module.data_layout = triple, data_layout
    for op in module.ops:
        if isinstance(op, llvm.GlobalOp):
            exporter.define_data(op)
        elif isinstance(op, llvm.FuncOp):
            exporter.declare(op)
        else:
            raise compile_error(op, f"'{op.name}' is not in the llvm dialect: run ad-lower-to-llvm")
    for op in module.ops:
        if isinstance(op, llvm.FuncOp) and op.body.first_block is not None:
            exporter.define(op)
    first, *others = str(exporter.module).split(_DATA)
    parts = [first]
    for data, text in zip(exporter.data, others, strict=True):
        parts += ('c"', *_escaped(data), '"', text)
    return "".join(parts)


@dataclass(frozen=True)
class LLVMIRTarget(Target):
    """LLVM IR for this machine, from what `ad-lower-to-llvm` leaves."""

    name = "ad-llvm"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        print(export(module, binding.get_process_triple()), file=output)
