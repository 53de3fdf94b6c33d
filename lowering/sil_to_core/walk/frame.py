"""The walk over the body of one SIL function, at one call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from xdsl.ir import Attribute, Block, Operation, SSAValue

from ad_dialect.cfg import successors
from ad_dialect.emit import constant_value
from sil_dialect.ops.control import YieldOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.text.positions import is_generated
from sil_dialect.types import WORD, SwiftType
from sil_dialect.types.functions import FunctionType, Slot
from silad.lowering.sil_to_core.walk.coroutines import joined
from silad.lowering.sil_to_core.walk.refused import stand_in
from silad.lowering.swift_base.building.calls import Argument, Call, Suspension
from silad.lowering.swift_base.building.elements import has_long_inline_array
from silad.lowering.swift_base.building.flow import Label, OpenBlock
from silad.lowering.swift_base.building.places import Borrowed, Memory, Place
from silad.lowering.swift_base.building.stand_ins import Attempt
from silad.lowering.swift_base.checks.exclusivity import TrackedAccess
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Invalid, Unsupported
from silad.lowering.swift_base.model.values import Atom, Static, Value, split
from silad.lowering.swift_base.source.bodies import is_shared_with_storage, needs_address

Meaning = Value | Place | Suspension
"""What a SIL value stands for. That of an address, or of a box that stays local, is a place."""

Handler = TypeVar("Handler", bound=Callable[..., Meaning | None])

_HANDLERS: dict[type[Operation], Callable[[Frame, Any], Meaning | None]] = {}


def lowers(*ops: type[Operation]) -> Callable[[Handler], Handler]:
    """Registers `handler(frame, op)`, which gives the meaning of the op's only result, if any."""

    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(ops, handler))
        return handler

    return register


def handler_of(op: Operation) -> Callable[[Frame, Any], Meaning | None]:
    if (handler := _HANDLERS.get(type(op))) is None:
        raise Unsupported(f"the instruction '{op.name.partition('.')[2]}' is not supported")
    return handler


def _is_in_memory(address: SSAValue, type: Type) -> bool:
    return needs_address(address) or has_long_inline_array(type)


class Frame:
    """Gives each SIL value a meaning, block by block, and emits what the instructions do."""

    def __init__(self, call: Call, function: FuncOp, generics: Sequence[Type]):
        self.call = call
        self.b = call.b
        self.function = function
        self.body = self.b.program.source.body(function)
        signature = function.function_type.signature
        parameters = signature.parameters if signature else ()
        if len(parameters) != len(generics):
            raise Unsupported("a generic function is called without its generic arguments")
        self.bindings: dict[SwiftType, Type] = dict(zip(parameters, generics))
        self.meanings: dict[SSAValue, Meaning] = {}
        self.opened: dict[SwiftType, SSAValue] = {}
        """The tag of each opened existential."""
        self.accesses: dict[SSAValue, TrackedAccess] = {}
        self.preludes = defaultdict[Operation, dict[Hashable, Callable[[], None]]](dict)
        """What is emitted before an instruction."""
        self.is_excerpt = False
        """Whether only the initializer of a global is run, out of its place in the function."""
        self.yields: list[tuple[OpenBlock, YieldOp]] = []
        self._types: dict[Attribute, Type] = {}
        self._labels: dict[Block, Label] = {}
        self._position = 0
        self._site = self.b.location
        """That of the call, which stands for code that the source does not have."""
        self._is_imported = function.sym_name.data.startswith(("$sSo", "$sSC"))
        """Whether swiftc made it for a declaration of C, at a line of some header."""
        self._epilogue: list[Callable[[], None]] = []

    def type(self, swift: Attribute) -> Type:
        found = self._types.get(swift)
        if found is None:
            if not isinstance(swift, SwiftType):
                raise Unsupported(f"{swift} is not a SIL type")
            found = self._types[swift] = self.b.types.substitute(swift, self.bindings)
        return found

    def bind(self, name: SwiftType, meaning: Type) -> None:
        self.bindings[name] = meaning
        self._types.clear()

    def pointee(self, address: SSAValue) -> Type:
        return self.type(address.type).arguments[0]

    def value(self, value: SSAValue) -> Value:
        meaning = self.meanings[value]
        if not isinstance(meaning, Value):
            raise Unsupported("an address cannot be used as a value here")
        return meaning

    def place(self, address: SSAValue) -> Place:
        meaning = self.meanings[address]
        if not isinstance(meaning, Place):
            raise Unsupported("expected an address")
        return meaning

    def allocate(self, type: Type, address: SSAValue) -> Place:
        """Local storage, which `deallocate` ends."""
        return self.b.slot(type) if _is_in_memory(address, type) else self.b.variable(type)

    def deallocate(self, place: Place) -> None:
        if isinstance(place, Memory):
            self.b.release(place.object)

    def is_uncounted(self, type: Type) -> bool:
        """Without ownership, a closure that does not escape is neither retained nor released."""
        is_lent = isinstance(type.swift, FunctionType) and type.swift.noescape
        return is_lent and not self.function.has_ownership

    def with_one_count(self, owned: Value, name: SSAValue) -> Value:
        """
        Without ownership, a closure that has been stored may still be released under its old name.
        So one with captures gets its object before that, and not at the store.
        """
        return self.b.stored(owned) if self._needs_one_count(owned, name) else owned

    def _needs_one_count(self, value: Value, name: SSAValue) -> bool:
        if self.function.has_ownership:
            return False
        closures = (atom for atom in value.atoms if isinstance(atom, Static))
        has_captures = any(x.parts and not self.is_uncounted(x.type) for x in closures)
        return has_captures and is_shared_with_storage(name)

    def run(self) -> None:
        b, type, entry = self.b, self.function.function_type, self.body.order[0]
        location = b.location
        # The addresses for indirect results and errors come before the parameters.
        hidden = len(entry.args) - len(type.parameters)
        if len(self.call.arguments) != len(type.parameters):
            raise Unsupported("a function is called with the wrong number of arguments")
        for address in entry.args[:hidden]:
            self._bind_local(address)
        for value, slot, argument in zip(entry.args[hidden:], type.parameters, self.call.arguments):
            self._bind(value, slot, argument)
        first_block = b.block_count
        self._walk(entry)
        b.location = location
        paths = [(node, self._suspension(op)) for node, op in self.yields]
        if len(paths) == 1:
            node, self.call.outcome.suspension = paths[0]
            b.resume(node)
        elif paths:
            b.carry_values(first_block)
            self.call.outcome.suspension = joined(self.call, paths)

    def _bind_local(self, address: SSAValue) -> Place:
        place = self.meanings[address] = self.allocate(self.pointee(address), address)
        self._epilogue.append(lambda: self.deallocate(place))
        return place

    def _bind(self, parameter: SSAValue, slot: Slot, argument: Argument) -> None:
        b, item = self.b, argument.item
        type = self.pointee(parameter) if slot.is_indirect else self.type(parameter.type)
        if isinstance(item, Place):
            addressable = isinstance(item, Memory) and item.is_addressable
            if addressable or not _is_in_memory(parameter, type):
                self.meanings[parameter] = item if item.type is type else item.part(type, 0)
            else:
                local = self._bind_local(parameter)
                local.store(item.load())
                self._epilogue.append(lambda: item.store(local.load()))
        elif item.type.kind is TypeKind.ADDRESS:
            base, offset = map(b.dynamic, item.atoms)
            self.meanings[parameter] = Memory(b, type, base, offset)
        elif not slot.is_indirect:
            self.meanings[parameter] = self._direct(parameter, slot, argument).as_type(type)
        elif slot.is_consumed or _is_in_memory(parameter, type):
            local = self._bind_local(parameter)
            local.store(argument.take(b))
            if not slot.is_consumed:
                self._epilogue.append(local.destroy)
        else:
            self.meanings[parameter] = Borrowed(b, item.as_type(type))

    def _direct(self, parameter: SSAValue, slot: Slot, argument: Argument) -> Value:
        b = self.b
        if slot.is_consumed:
            return self.with_one_count(argument.take(b), parameter)
        if not self._needs_one_count(argument.value, parameter):
            return argument.value
        copy = b.stored(b.copy(argument.value))
        self._epilogue.append(lambda: b.destroy(copy))
        return copy

    def _walk(self, start: Block) -> None:
        """Lowers the blocks that can be reached from `start`, which is entered now."""
        b, body = self.b, self.body
        b.inlined.append(self.function.sym_name.data)
        if len(b.inlined) > 1:
            b.budget -= body.size
        self._labels, self._position = {}, body.rank[start]
        self.lower_from(start.first_op)
        self._lower_blocks(body.order[body.rank[start] + 1 :])
        b.inlined.pop()

    def _lower_blocks(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            if block in self._labels and block in self.body.pack_loops:
                self._unroll(block)
            elif block in self._labels:
                self.enter(block)
                self.lower_from(block.first_op)

    def _unroll(self, header: Block) -> None:
        """Each element of a pack has a type of its own, and so needs its own copy of the loop."""
        inside = self.body.pack_loops[header]
        # A value that the loop carries would be that of the last element, whichever has left it.
        exits = {target for block in inside for target in successors(block)} - {header, *inside}
        loses_values = bool(exits) and any(x.type is not WORD for x in header.args)
        while self.label(header).sources:
            self.enter(header)
            del self._labels[header]
            self.label(header)
            indices = (x for x in map(self.value, header.args) if x.type.swift is WORD)
            if loses_values or any(constant_value(index.ssa) is None for index in indices):
                raise Invalid("this loop over a pack is not supported").at(self.b.location)
            self.lower_from(header.first_op)
            self._lower_blocks(inside)
            for block in inside:
                self._labels.pop(block, None)

    def enter(self, block: Block) -> None:
        self._position = self.body.rank[block]
        is_header = block in self.body.headers and block not in self.body.pack_loops
        atoms = self.b.enter(self.label(block), is_header)
        types = [self.type(argument.type) for argument in block.args]
        self.meanings.update(zip(block.args, split(atoms, types)))

    def lower_from(self, op: Operation | None) -> None:
        """Lowers the rest of a block."""
        while op is not None and self.b.node.live:
            self.lower(op)
            op = op.next_op

    def handler(self, op: Operation) -> Callable[[Frame, Any], Meaning | None]:
        return handler_of(op)

    def lower(self, op: Operation) -> None:
        location = self._site if self._is_imported or is_generated(op.location) else op.location
        self.b.location = location
        attempt = Attempt(self.b)
        try:
            handler = self.handler(op)
            for prelude in self.preludes.get(op, {}).values():
                prelude()
            if (meaning := handler(self, op)) is not None:
                self.meanings[op.results[0]] = meaning
        except Invalid as error:
            raise error.at(op if location is op.location else location) from None
        except Unsupported as error:
            stand_in(self, op, attempt, error)

    def label(self, block: Block) -> Label:
        if block not in self._labels:
            types = (self.type(argument.type) for argument in block.args)
            self._labels[block] = Label([leaf for type in types for leaf in type.leaves])
        return self._labels[block]

    def can_jump(self, block: Block) -> bool:
        return block in self._labels or self.body.rank[block] >= self._position

    def jump(self, block: Block, atoms: Sequence[Atom] = ()) -> None:
        """A block that takes no arguments ignores the atoms."""
        if not self.b.reachable:
            return
        if not self.can_jump(block):
            raise Unsupported("a jump into the middle of a loop is not supported")
        self.b.jump(self.label(block), atoms if block.args else ())

    def leave(self) -> None:
        """Ends the storage of parameters and results."""
        for action in reversed(self._epilogue):
            action()

    def _suspension(self, op: YieldOp) -> Suspension:
        """What is lent at a `yield`. The caller has the rest of the body lowered later."""
        b = self.b

        def resume(aborted: bool) -> None:
            location = b.location
            self.call = Call(b, (), b.types.void)
            self._walk(op.unwind if aborted else op.resume)
            self.call.merged()
            b.location = location

        meanings = [self.meanings[value] for value in op.values]
        lent = [meaning for meaning in meanings if not isinstance(meaning, Suspension)]
        return Suspension(lent, resume)
