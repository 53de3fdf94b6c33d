"""
What a JVP or VJP records for its linear map.

The callees' linear maps of one block go into that block's *linear map struct*. Without branches,
the one struct is the closure's context. With them, each run of a block bump-allocates its struct in
a linear map context, and links it to the one that is needed next: a case of the *branch trace enum*
and a pointer. For a pullback that is the previous block, for a differential the following one.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ad_dialect.cfg import successors
from sil_dialect.declarations.ops import CaseDeclOp, FieldDeclOp, TypeDeclOp
from sil_dialect.ops import aggregates, casts
from sil_dialect.ops.allocations import DeallocStackOp
from sil_dialect.ops.calls import BuiltinOp
from sil_dialect.ops.control import BrOp, SwitchEnumOp, ThrowAddrOp, ThrowOp
from sil_dialect.ops.lifetimes import add_argument
from sil_dialect.ops.literals import MetatypeOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OwnershipKind
from sil_dialect.types import (
    NATIVE_OBJECT,
    RAW_POINTER,
    AddressType,
    MetatypeType,
    NominalType,
    SwiftType,
    TupleType,
)
from sil_dialect.types.attributes import Member, TypeList, Words
from silad.passes.sil.differentiation.context.config import LINEAR_MAP, Part
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.differentiation.linear.linear_maps import LinearMap
from silad.passes.sil.differentiation.linear.stored_maps import StoredMaps
from silad.passes.sil.editing.builder import SILBuilder, function_type
from silad.passes.sil.editing.cursor import start_of
from silad.passes.sil.editing.lifetimes import FrameSlots


def _builtin(
    b: SILBuilder, name: str, result: SwiftType, *arguments: SSAValue, of: SwiftType | None = None
) -> SSAValue:
    """A builtin that is generic in `of` takes that metatype last."""
    operands = list(arguments)
    if of:
        operands.append(b.value(MetatypeOp(type=MetatypeType(of, "thick"))))
    op = BuiltinOp(operands, type=result, builtin=StringAttr(name))
    op.substitutions = TypeList((of,)) if of else None
    return b.value(op)


def _top_level(b: SILBuilder, context: SSAValue) -> SSAValue:
    return _builtin(b, "autoDiffProjectTopLevelSubcontext", RAW_POINTER, context)


def _address(b: SILBuilder, pointer: SSAValue, type: SwiftType) -> SSAValue:
    return b.value(casts.PointerToAddressOp(pointer, type=AddressType(type), flags=["strict"]))


def _release_last(slot: SSAValue) -> None:
    """Keeps a slot of the frame until after what has been added before the exits."""
    for op in [use.operation for use in slot.uses]:
        if isinstance(op, DeallocStackOp) and op.parent and (exit := op.parent.last_op):
            op.detach()
            Rewriter.insert_op(op, InsertPoint.before(exit))


class Trace:
    def __init__(
        self,
        state: TransformState,
        function: FuncOp,
        part: Part,
        blocks: Sequence[Block],
        busy: Iterable[Block],
        maps: Mapping[Block, Sequence[SSAValue]],
    ):
        """`blocks` lie between entry and return, those first and last. `busy` ones have steps."""
        self.state, self.function, self.maps = state, function, maps
        self.part: Part = part
        order = list(blocks if part == "jvp" else reversed(blocks))
        self.first, self.last = order[0], order[-1]
        self.following = self._contract(order, {self.first, self.last, *busy})
        """The recorded blocks, each with those that the linear map may come to next."""
        self.is_straight = len(self.following) == 1
        self._numbers = {block: index for index, block in enumerate(blocks)}
        self._prefix = "_AD__" + re.sub(r"\W", "", function.sym_name.data, flags=re.ASCII)
        if not self.is_straight:
            cases = [CaseDeclOp(identifier=f"bb{self._numbers[b]}") for b in self.following]
            self._enum = self._declare("enum", "Trace", cases, ())
            self._link = TupleType((self._enum, RAW_POINTER))
        self._structs = {block: self._declare_struct(block) for block in self.following}

    def _contract(self, order: Sequence[Block], kept: set[Block]) -> dict[Block, list[Block]]:
        """Leaves out the blocks that do nothing and lead to one place."""
        on_path = set(order)
        neighbours = {
            block: dict.fromkeys(successors(block) if self.part == "jvp" else block.predecessors())
            for block in order
        }
        following = {b: [n for n in found if n in on_path] for b, found in neighbours.items()}
        stands_for = {b: b for b in order if b in kept or len(following[b]) != 1}
        recorded = list(stands_for)
        for block in order:
            skipped: list[Block] = []
            while block not in stands_for:
                skipped.append(block)
                block = following[block][0]
            stands_for.update(dict.fromkeys(skipped, stands_for[block]))
        return {b: list(dict.fromkeys(stands_for[n] for n in following[b])) for b in recorded}

    def _declare(
        self, kind: str, suffix: str, members: Sequence[Operation], arguments: tuple[SwiftType, ...]
    ) -> NominalType:
        name = self.state.unique_type_name(f"{self._prefix}_{suffix}")
        names = tuple(f"τ_0_{index}" for index in range(len(arguments)))
        declaration = TypeDeclOp(
            kind=kind,
            identifier=name,
            generic_names=Words(names) if names else None,
            flags=["@frozen", "@usableFromInline"] if "serialized" in self.function.flags else [],
            region=Region(Block(members)),
            location=self.function.location,
        )
        self.state.declare(declaration)
        return NominalType(name, arguments)

    def _declare_struct(self, block: Block) -> NominalType:
        fields: dict[str, SwiftType] = {} if self.is_straight else {"link": self._link}
        stored = StoredMaps(self.state.types)
        for index, linear_map in enumerate(self.maps.get(block, ())):
            fields[self._field(index)] = stored.declared_type(function_type(linear_map))
        members = [
            FieldDeclOp(kind="var", identifier=name, type=type) for name, type in fields.items()
        ]
        return self._declare("struct", f"bb{self._numbers[block]}", members, stored.arguments)

    def _field(self, index: int) -> str:
        return f"{LINEAR_MAP[self.part]}_{index}"

    def _case(self, block: Block) -> Member:
        return Member(self._enum.path, f"bb{self._numbers[block]}", "enumelt")

    @property
    def captured_type(self) -> SwiftType:
        return self._structs[self.first] if self.is_straight else NATIVE_OBJECT

    # In the JVP or VJP

    def _link_to(self, b: SILBuilder, block: Block, pointer: SSAValue) -> SSAValue:
        return b.pack(
            [b.value(aggregates.EnumOp((), type=self._enum, case=self._case(block))), pointer]
        )

    def _at_end(self, block: Block) -> SILBuilder:
        assert block.last_op is not None
        return SILBuilder(block.last_op, self.state.types)

    def record(self) -> SSAValue:
        """Emits the recording. Gives what the linear map captures, which is owned at the return."""
        if self.is_straight:
            struct = aggregates.StructOp(self.maps.get(self.first, ()), type=self.captured_type)
            return self._at_end(self.first).value(struct)
        # For a differential this points at the link to fill next.
        tail = FrameSlots(self.function).allocate(RAW_POINTER) if self.part == "jvp" else None
        b = SILBuilder(start_of(self.function.body.blocks[0]).anchor, self.state.types)
        if tail and b.anchor.next_op:
            b.anchor = b.anchor.next_op
        context = _builtin(
            b, "autoDiffCreateLinearMapContextWithType", NATIVE_OBJECT, of=self._link
        )
        top = _top_level(b, context)
        nowhere = self._link_to(b, self.last, top)
        head = _address(b, top, self._link)
        b.store(nowhere, head)
        if tail:
            b.store(top, tail)
        for block, type in self._structs.items():
            b = self._at_end(block)
            pointer = _builtin(
                b, "autoDiffAllocateSubcontextWithType", RAW_POINTER, context, of=type
            )
            fields = [nowhere if tail else b.load(head), *self.maps.get(block, ())]
            struct = b.value(aggregates.StructOp(fields, type=type))
            record = _address(b, pointer, type)
            b.store(struct, record)
            b.store(
                self._link_to(b, block, pointer),
                _address(b, b.load(tail), self._link) if tail else head,
            )
            if tail:
                link = casts.AddressToPointerOp(b.project(record, "link"), type=RAW_POINTER)
                b.store(b.value(link), tail)
        for block in self.function.body.blocks:
            if isinstance(block.last_op, ThrowOp | ThrowAddrOp):
                self._at_end(block).destroy(context)
        if tail:
            _release_last(tail)
        return context

    # In the linear map

    def start_replay(self, linear: LinearMap) -> None:
        self._mirrors = {
            b: linear.b if self.is_straight else linear.b.new_block() for b in self.following
        }
        if self.is_straight:
            self._record = linear.variable(self.captured_type)
            linear.frame.entry.copy_into(linear.captured, self._record)
            return
        entry = linear.frame.entry
        self._cursor = linear.variable(self._link)
        entry.copy_into(
            _address(entry, _top_level(entry, linear.captured), self._link), self._cursor
        )
        linear.b.terminate(BrOp((), successors=[self._mirrors[self.first].block]))
        self._targets = {block: mirror.block for block, mirror in self._mirrors.items()}

    def enter(self, linear: LinearMap, block: Block) -> None:
        b = linear.b = self._mirrors[block]
        if not self.is_straight:
            self._record = _address(b, b.load(b.project(self._cursor, 1)), self._structs[block])

    def linear_map(self, b: SILBuilder, index: int) -> SSAValue:
        """An owned copy: the record must serve any number of calls."""
        return b.load(b.project(self._record, self._field(index)))

    def leave(self, b: SILBuilder, block: Block) -> None:
        if not (following := self.following[block]):
            return
        b.copy_into(b.project(self._record, "link"), self._cursor)
        if len(following) == 1:
            b.terminate(BrOp((), successors=[self._targets[following[0]]]))
            return
        edges = [b.new_block() for _ in following]
        for edge, target in zip(edges, following):
            edge.terminate(BrOp((), successors=[self._targets[target]]))
        add_argument(edges[-1].block, self._enum, OwnershipKind.NONE)
        cases = ArrayAttr(map(self._case, following[:-1]))
        which = b.load(b.project(self._cursor, 0))
        b.terminate(SwitchEnumOp(which, cases=cases, successors=[edge.block for edge in edges]))
