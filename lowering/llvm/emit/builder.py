"""Builds the functions of a module in the `llvm` dialect: control flow, calls and data."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    IntegerAttr,
    LocationAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
    i8,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ad_dialect.cfg import sort_blocks
from silad.lowering.abi.records import WORD, Word
from silad.lowering.llvm.emit import extension
from silad.lowering.llvm.emit.instructions import (
    NO_SIGNED_WRAP,
    Instructions,
    Int,
    alias_class,
    segments,
)
from silad.lowering.llvm.emit.options import Options
from silad.lowering.llvm.emit.types import ptr

if TYPE_CHECKING:
    from silad.lowering.llvm.emit.routine import Routine

_NO_BUNDLES = DenseArrayBase.from_list(i32, ())
_NOALIAS = DictionaryAttr({"llvm.noalias": UnitAttr()})


@dataclass(frozen=True)
class Prototype:
    name: str
    inputs: tuple[Attribute, ...]
    result: Attribute | None = None
    attributes: tuple[str, ...] = ()
    """Function attributes, as LLVM spells them. `noalias` says that the result is fresh memory."""
    distinct: frozenset[int] = frozenset()
    """The pointer parameters that alias no other."""
    variadic: bool = False

    @property
    def type(self) -> llvm.LLVMFunctionType:
        return llvm.LLVMFunctionType(self.inputs, self.result, self.variadic)


class LLVMModule:
    """The module under construction."""

    def __init__(self, options: Options, imports_runtime: bool = False):
        self.options = options
        self.imports_runtime = imports_runtime
        """Whether the routines that are never inlined come from another object."""
        self.imports: set[Routine] = set()
        self.functions: dict[str, llvm.FuncOp] = {}
        self.global_slots: dict[str, int] = {}
        """Where each mutable global stands in the context's table."""
        self.mixes_cell_types = False
        """Whether the same bytes may be accessed at two types."""
        self._data: dict[bytes, llvm.GlobalOp] = {}

    def declare(self, prototype: Prototype, linkage: str = "external") -> llvm.FuncOp:
        if (found := self.functions.get(prototype.name)) is not None:
            return found
        names = [StringAttr(name) for name in prototype.attributes if name != "noalias"]
        properties: dict[str, Attribute | None] = {}
        if names:
            properties["passthrough"] = ArrayAttr(names)
        if "noalias" in prototype.attributes:
            properties["res_attrs"] = ArrayAttr([_NOALIAS])
        if prototype.distinct:
            properties["arg_attrs"] = ArrayAttr(
                _NOALIAS if index in prototype.distinct else DictionaryAttr({})
                for index in range(len(prototype.inputs))
            )
        function = self.functions[prototype.name] = llvm.FuncOp(
            prototype.name, prototype.type, llvm.LinkageAttr(linkage), other_props=properties
        )
        return function

    @contextmanager
    def define(
        self, prototype: Prototype, linkage: str = "internal", location: LocationAttr | None = None
    ) -> Generator[LLVMBuilder]:
        function = self.declare(prototype, linkage)
        function.location = location or function.location
        builder = LLVMBuilder(self, Block(arg_types=prototype.inputs), location)
        yield builder
        builder.finish(function.body)

    def data(self, content: bytes, alignment: int) -> str:
        """The name of a constant that holds these bytes."""
        if (found := self._data.get(content)) is None:
            is_text = content.isascii() and content[:-1].decode().isprintable()
            value = (
                StringAttr(content.decode())
                if is_text
                else DenseIntOrFPElementsAttr(TensorType(i8, [len(content)]), BytesAttr(content))
            )
            type = llvm.LLVMArrayType(len(content), i8)
            name = f"silad.data.{len(self._data)}"
            found = self._data[content] = llvm.GlobalOp(
                type, name, "private", constant=True, value=value, alignment=alignment
            )
        elif found.alignment is not None and found.alignment.value.data < alignment:
            found.alignment = IntegerAttr(alignment, 64)
        return found.sym_name.data

    def ops(self) -> list[Operation]:
        if self.mixes_cell_types:
            for function in self.functions.values():
                for op in function.walk():
                    op.attributes.pop(extension.ALIAS_CLASS, None)
        return [*self._data.values(), *self.functions.values()]


@dataclass(frozen=True)
class MutableLocal:
    """A mutable local, which LLVM keeps in a register."""

    builder: LLVMBuilder
    slot: SSAValue
    type: Attribute

    def get(self) -> SSAValue:
        return self.builder.load(self.slot, self.type)

    def set(self, value: Int) -> None:
        self.builder.store(self.slot, self.builder.value(value, self.type))


class LLVMBuilder(Instructions):
    """Builds one function. What is emitted after a terminator is unreachable, and is dropped."""

    def __init__(self, unit: LLVMModule, prologue: Block, location: LocationAttr | None):
        super().__init__(prologue, location)
        self.unit = unit
        self.arguments = prologue.args
        self.context: SSAValue = prologue.args[0] if prologue.args else self.zero(ptr)
        self.is_compact = False
        """Whether less code matters more here than the cost of a call."""
        self._blocks: list[Block] = []
        self._remembered: dict[Hashable, SSAValue] = {}
        self.block = self._start = self.new_block()

    def new_block(self, types: Sequence[Attribute] = ()) -> Block:
        self._blocks.append(Block(arg_types=types))
        return self._blocks[-1]

    def finish(self, region: Region) -> None:
        self.insert(llvm.BrOp, successors=[self._start], block=self.prologue)
        region.add_block([self.prologue, *self._blocks])
        sort_blocks(region)

    def _terminate(
        self,
        kind: type[Operation],
        operands: Sequence[SSAValue] = (),
        successors: Sequence[Block] = (),
        **properties: Attribute,
    ) -> None:
        self.insert(kind, operands, None, properties, successors=successors)
        self.block = Block()

    def jump(self, target: Block, values: Sequence[SSAValue] = ()) -> None:
        self._terminate(llvm.BrOp, values, [target])

    def edge(self, target: Block, values: Sequence[SSAValue]) -> Block:
        """A block without arguments that leads to `target` with `values`."""
        if not values:
            return target
        block = self.new_block()
        self.insert(llvm.BrOp, values, successors=[target], block=block)
        return block

    def branch(self, condition: SSAValue, then: Block, otherwise: Block) -> None:
        self._terminate(llvm.CondBrOp, [condition], [then, otherwise], **segments(1, 0, 0))

    def switch(self, flag: SSAValue, default: Block, cases: Sequence[tuple[int, Block]]) -> None:
        values = DenseArrayBase.from_list(i64, [value for value, _ in cases])
        successors = [default, *(block for _, block in cases)]
        self._terminate(extension.SwitchOp, [flag], successors, values=values)

    def ret(self, *value: SSAValue) -> None:
        self._terminate(llvm.ReturnOp, value)

    def unreachable(self) -> None:
        self._terminate(llvm.UnreachableOp)

    @contextmanager
    def when(self, condition: SSAValue) -> Generator[None]:
        then, after = self.new_block(), self.new_block()
        self.branch(condition, then, after)
        self.block = then
        yield
        self.jump(after)
        self.block = after

    def unless(self, usual: SSAValue, value: SSAValue, other: Callable[[], SSAValue]) -> SSAValue:
        """`value` if `usual` holds, else what `other` computes."""
        rare, after = self.new_block(), self.new_block([value.type])
        self.branch(usual, self.edge(after, [value]), rare)
        self.block = rare
        self.jump(after, [other()])
        self.block = after
        return after.args[0]

    @contextmanager
    def loop(self, condition: Callable[[], SSAValue]) -> Generator[None]:
        header, body, after = self.new_block(), self.new_block(), self.new_block()
        self.jump(header)
        self.block = header
        self.branch(condition(), body, after)
        self.block = body
        yield
        self.jump(header)
        self.block = after

    @contextmanager
    def count(self, start: Int, stop: Int) -> Generator[SSAValue]:
        header, body, after = self.new_block([i64]), self.new_block(), self.new_block()
        self.jump(header, [self.value(start)])
        self.block = header
        self.branch(self.compare("slt", header.args[0], stop), body, after)
        self.block = body
        yield header.args[0]
        self.jump(header, [self.add(header.args[0], 1, NO_SIGNED_WRAP)])
        self.block = after

    @contextmanager
    def chain(self, first: SSAValue, link: Word) -> Generator[SSAValue]:
        """Visits a list whose nodes point to the next in `link`. The body may free the node."""
        header, body, after = self.new_block([ptr]), self.new_block(), self.new_block()
        self.jump(header, [first])
        self.block = header
        self.branch(self.compare("ne", header.args[0], 0), body, after)
        self.block = body
        following = self.get(header.args[0], link)
        yield header.args[0]
        self.jump(header, [following])
        self.block = after

    def unlink(self, node: SSAValue, back: Word, on: Word) -> tuple[SSAValue, SSAValue]:
        """Joins the two neighbours of a node in a list, and gives them. Either may be null."""
        before, after = self.get(node, back), self.get(node, on)
        with self.when(self.compare("ne", before, 0)):
            self.set(before, on, after)
        with self.when(self.compare("ne", after, 0)):
            self.set(after, back, before)
        return before, after

    def once(self, key: Hashable, compute: Callable[[], SSAValue]) -> SSAValue:
        """Reuses a value within a block until the next call. LLVM would too, but at more cost."""
        if (found := self._remembered.get((self.block, key))) is None:
            found = self._remembered[self.block, key] = compute()
        return found

    def variable(self, initial: Int) -> MutableLocal:
        value = self.value(initial)
        variable = MutableLocal(self, self.stack(WORD), value.type)
        variable.set(value)
        return variable

    def call(
        self, callee: Prototype, arguments: Sequence[Int], alias: str | None = None
    ) -> Operation:
        self._remembered.clear()
        fixed = [self.value(x, type) for x, type in zip(arguments, callee.inputs)]
        operands = [*fixed, *map(self.value, arguments[len(fixed) :])]
        properties = {
            "callee": SymbolRefAttr(callee.name),
            "op_bundle_sizes": _NO_BUNDLES,
            **segments(len(operands), 0),
        }
        if callee.variadic:
            properties["var_callee_type"] = callee.type
        return self.insert(llvm.CallOp, operands, callee.result, properties, alias_class(alias))

    def call_pointer(
        self, callee: SSAValue, arguments: Sequence[SSAValue], result: Attribute | None = None
    ) -> Operation:
        self._remembered.clear()
        return self.insert(extension.CallIndirectOp, [callee, *arguments], result)

    def symbol(self, name: str) -> SSAValue:
        return self.emit(llvm.AddressOfOp, (), ptr, {"global_name": SymbolRefAttr(name)})

    def data(self, content: bytes, alignment: int = 1) -> SSAValue:
        return self.symbol(self.unit.data(content, alignment))

    def c_string(self, text: str) -> SSAValue:
        return self.data(text.encode(errors="backslashreplace") + b"\0")
