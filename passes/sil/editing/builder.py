"""Emits ownership SIL, choosing qualifiers and calling conventions from types."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from xdsl.dialects.builtin import IntAttr, SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue

from sil_dialect.ops import aggregates, allocations, casts, lifetimes, memory
from sil_dialect.ops.calls import ApplyOp, PartialApplyOp, TryApplyOp, slot_kind
from sil_dialect.ops.control import ReturnOp, ThrowAddrOp, ThrowOp, UnreachableOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OwnershipKind
from sil_dialect.types import AddressType, NominalType, SwiftType
from sil_dialect.types.attributes import Member, TypeList
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import expect, pointee, type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.editing.cursor import InsertionCursor, erase

Generics = tuple[SwiftType, ...]


def function_type(value: SSAValue) -> FunctionType:
    return expect(type_of(value), FunctionType, "a function")


def generic_properties(arguments: Generics) -> dict[str, Any]:
    return {"substitutions": TypeList(arguments)} if arguments else {}


class SILBuilder(InsertionCursor):
    def __init__(self, anchor: Operation, types: TypeContext):
        super().__init__(anchor)
        self.types = types

    def new_block(self) -> "SILBuilder":
        """A block at the end of the function, to be ended by `terminate`."""
        region = self.anchor.parent_region()
        assert region is not None
        placeholder = UnreachableOp(location=self.anchor.location)
        region.add_block(Block([placeholder]))
        return SILBuilder(placeholder, self.types)

    @property
    def block(self) -> Block:
        assert self.anchor.parent is not None
        return self.anchor.parent

    def terminate(self, terminator: Operation) -> None:
        """Later ops still go before the terminator."""
        self.add(terminator)
        erase(self.anchor)
        self.anchor = terminator

    def allocate(self, type: SwiftType) -> SSAValue:
        return self.value(allocations.AllocStackOp(allocated=type))

    def deallocate(self, slots: Sequence[SSAValue]) -> None:
        for slot in reversed(slots):
            self.add(allocations.DeallocStackOp(slot))

    def load(self, address: SSAValue, qualifier: str = "copy") -> SSAValue:
        is_trivial = self.types.is_trivial(pointee(address))
        return self.value(memory.LoadOp(address, flags=["trivial" if is_trivial else qualifier]))

    def store(self, value: SSAValue, address: SSAValue) -> None:
        is_trivial = self.types.is_trivial(pointee(address))
        self.add(memory.StoreOp(value, address, flags=["trivial" if is_trivial else "init"]))

    def copy(self, source: SSAValue) -> SSAValue:
        """An owned value, from a borrowed one or from memory."""
        if isinstance(source.type, AddressType):
            return self.load(source)
        is_trivial = self.types.is_trivial(type_of(source))
        return source if is_trivial else self.value(lifetimes.CopyValueOp(source))

    def copy_into(self, source: SSAValue, address: SSAValue) -> None:
        if isinstance(source.type, AddressType):
            self.add(memory.CopyAddrOp(source, address, flags=["init"]))
        else:
            self.store(self.copy(source), address)

    def destroy(self, value: SSAValue) -> None:
        """An owned value, or the content of an address."""
        if not self.types.is_trivial(type_of(value).object_type):
            is_address = isinstance(value.type, AddressType)
            self.add(memory.DestroyAddrOp(value) if is_address else lifetimes.DestroyValueOp(value))

    def project(self, address: SSAValue, step: str | int) -> SSAValue:
        if isinstance(step, int):
            return self.value(aggregates.TupleElementAddrOp(address, index=IntAttr(step)))
        field = Member(expect(pointee(address), NominalType, "a struct").path, step)
        return self.value(aggregates.StructElementAddrOp(address, field=field, types=self.types))

    def unpack(self, value: SSAValue, count: int) -> list[SSAValue]:
        """The direct results within what a call gives."""
        if count == 0:
            return []
        if count == 1:
            return [value]
        return list(self.add(aggregates.DestructureTupleOp(value)).results)

    def pack(self, values: Sequence[SSAValue]) -> SSAValue:
        return values[0] if len(values) == 1 else self.value(aggregates.TupleOp(values))

    def choose(self, condition: SSAValue, if_true: SSAValue, if_false: SSAValue) -> SSAValue:
        """One of two values that have no ownership, by a branch."""
        for side, value in zip(self.branch(condition), (if_true, if_false)):
            side.anchor.operands = [value]
        return self.block.insert_arg(if_true.type, 0)

    def reference(self, function: FuncOp) -> SSAValue:
        callee = SymbolRefAttr(function.sym_name)
        return self.value(FunctionRefOp(type=function.function_type, callee=callee))

    def call(
        self, callee: SSAValue, arguments: Sequence[SSAValue], generics: Generics = ()
    ) -> list[SSAValue]:
        op = self.add(ApplyOp(callee, arguments, types=self.types, **generic_properties(generics)))
        return self.unpack(op.result, len(op.callee_type.direct_results))

    def try_call(
        self, callee: SSAValue, arguments: Sequence[SSAValue], generics: Generics = ()
    ) -> tuple[list[SSAValue], "SILBuilder"]:
        """Ends the block, and goes on where the call returns. Also gives where it throws to."""
        type = self.types.instantiate(function_type(callee), generics)
        returned, thrown = self.new_block(), self.new_block()
        is_trivial = self.types.is_trivial(type.return_type)
        kind = OwnershipKind.NONE if is_trivial else OwnershipKind.OWNED
        value = lifetimes.add_argument(returned.block, type.return_type, kind)
        targets, properties = [returned.block, thrown.block], generic_properties(generics)
        self.terminate(TryApplyOp(callee, arguments, successors=targets, **properties))
        self.anchor = returned.anchor
        return self.unpack(value, len(type.direct_results)), thrown

    def bind(self, callee: SSAValue, captures: Sequence[SSAValue], generics: Generics) -> SSAValue:
        flags, properties = ["callee_guaranteed"], generic_properties(generics)
        return self.value(
            PartialApplyOp(callee, captures, flags=flags, types=self.types, **properties)
        )

    def closure(self, function: FuncOp, captures: Sequence[SSAValue]) -> SSAValue:
        """Of a function that has the generic signature of the current one."""
        signature = function.function_type.signature
        return self.bind(
            self.reference(function), captures, signature.parameters if signature else ()
        )

    def thicken(self, function: SSAValue, generics: Generics = ()) -> SSAValue:
        """A closure of a function that has no context."""
        type = function_type(function)
        if type.signature:
            return self.bind(function, (), generics)
        if type.representation != "thin":
            return self.bind(function, (), ())
        thick = replace(type, representation="callee_guaranteed")
        return self.value(casts.ThinToThickFunctionOp(function, type=thick))

    def convert(self, function: SSAValue, type: FunctionType) -> SSAValue:
        """An owned function as another type that is called in the same way."""
        if function.type is type:
            return function
        return self.value(casts.ConvertFunctionOp(function, type=type))

    def invoke(
        self,
        callee: SSAValue,
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        generics: Generics = (),
        on_error: Callable[["SILBuilder"], None] | None = None,
    ) -> None:
        """
        A call under any convention. An input is a value or an address, and is only borrowed. An
        output is an address, which the call initializes. `on_error` ends the block to which the
        callee throws.
        """
        type = self.types.instantiate(function_type(callee), generics)
        arguments = [output for output, slot in zip(outputs, type.results) if slot.is_indirect]
        temporaries: list[SSAValue] = []
        lent: list[SSAValue] = []
        for source, slot in zip(inputs, type.parameters):
            in_memory = isinstance(source.type, AddressType)
            if in_memory == slot.is_indirect and not slot.is_consumed:
                arguments.append(source)
                continue
            if slot.is_indirect:
                temporaries.append(argument := self.allocate(slot.type))
                self.copy_into(source, argument)
            else:
                argument = self.copy(source)
            arguments.append(argument)
            if not slot.is_consumed:
                lent.append(argument)
        direct = [output for output, slot in zip(outputs, type.results) if not slot.is_indirect]

        def clean_up(b: SILBuilder) -> None:
            for argument in lent:
                b.destroy(argument)
            b.deallocate(temporaries)

        if type.error and on_error:
            results, thrown = self.try_call(callee, arguments, generics)
            clean_up(thrown)
            on_error(thrown)
        else:
            results = self.call(callee, arguments, generics)
        for result, output in zip(results, direct):
            self.store(result, output)
        clean_up(self)


class FunctionFrame:
    """The body of a new function. It borrows `inputs`, and fills the addresses `outputs`."""

    def __init__(self, function: FuncOp, types: TypeContext):
        self.type = types.body_type(function.function_type)
        entry = Block([placeholder := UnreachableOp(location=function.location)])
        function.region.add_block(entry)
        for slot in self.type.argument_slots:
            kind = OwnershipKind.NONE if types.is_trivial(slot.value_type) else slot_kind(slot)
            lifetimes.add_argument(entry, slot.value_type, kind)
        self.entry = SILBuilder(placeholder, types)
        self.inputs: list[SSAValue] = list(
            entry.args[len(entry.args) - len(self.type.parameters) :]
        )
        indirect = iter(entry.args)
        self.outputs = [
            next(indirect) if slot.is_indirect else self.entry.allocate(slot.type)
            for slot in self.type.results
        ]

    @property
    def _direct(self) -> list[SSAValue]:
        return [out for out, slot in zip(self.outputs, self.type.results) if not slot.is_indirect]

    def _release(self, b: SILBuilder) -> None:
        b.deallocate(self._direct)
        for value, slot in zip(self.inputs, self.type.parameters):
            if slot.is_consumed:
                b.destroy(value)

    def finish(self, b: SILBuilder) -> None:
        results = [b.load(output, "take") for output in self._direct]
        self._release(b)
        b.terminate(ReturnOp(b.pack(results)))

    def throw(self, b: SILBuilder) -> None:
        """Passes on the error with which a call has come to this block."""
        error = self.type.error
        assert error is not None
        self._release(b)
        if error.is_indirect:
            b.terminate(ThrowAddrOp())
        else:
            kind = OwnershipKind.NONE if b.types.is_trivial(error.type) else OwnershipKind.OWNED
            b.terminate(ThrowOp(lifetimes.add_argument(b.block, error.type, kind)))
