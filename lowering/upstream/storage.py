"""
The storage of a tape, in `memref` ops.

A tape is a pair of growable byte buffers, each of which starts with the number of bytes in use. The
first holds the cells, of eight bytes each. The second is a heap: it holds the values too wide for a
cell, whose cells hold their offsets, and a linked list of the resources that the tape owns.
"""

from collections.abc import Callable, Sequence
from math import ceil, gcd, prod

from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ComplexType,
    FixedBitwidthType,
    IndexType,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    VectorType,
    i8,
    i64,
)
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import INDEX, Emitter, Expr, Value, ssa
from silad.passes.expansions.indexing import extent, read, write

BYTES = MemRefType(i8, [DYNAMIC_INDEX])
TAPE = MemRefType(BYTES, [2])

WORD = 8
_CELLS, _HEAP = 0, 1
_ALIGNMENT = 64
_FIRST_CAPACITY = 1024
_USED, _LAST_OWNED = 0, WORD
"""Offsets in a buffer's header."""

_NEXT, _KIND, _RESOURCE = 0, WORD, 2 * WORD
"""Offsets in an entry of the list of resources."""


def _power_of_two_from(size: int) -> int:
    return 1 << (size - 1).bit_length()


def size_of(emit: Emitter, type: Attribute) -> int:
    """At least the bytes that a value takes in memory, on a machine of up to 64 bits."""
    if isa(type, MemRefType):
        # Two pointers and an offset, then an extent and a stride for each axis.
        return WORD * (3 + 2 * type.get_num_dims())
    if isa(type, VectorType):
        *rows, lanes = type.get_shape() or (1,)
        return prod(rows) * _power_of_two_from(lanes * size_of(emit, type.element_type))
    if isa(type, ComplexType):
        return 2 * size_of(emit, type.element_type)
    if isinstance(type, IndexType):
        return WORD
    if isinstance(type, FixedBitwidthType):
        return _power_of_two_from(max(ceil(type.bitwidth / 8), 1))
    raise compile_error(emit.location, f"cannot store {type} on a tape; lower the type first")


def _view(emit: Emitter, buffer: SSAValue, offset: Value | int, type: Attribute) -> SSAValue:
    shift = emit.index(offset) if isinstance(offset, int) else ssa(offset)
    return emit.value(memref.ViewOp(buffer, shift, (), MemRefType(type, [])))


def _peek(emit: Emitter, buffer: SSAValue, offset: Value | int, type: Attribute = INDEX) -> Expr:
    return emit(read(emit, _view(emit, buffer, offset, type), ()))


def _poke(emit: Emitter, buffer: SSAValue, offset: Value | int, value: Value) -> None:
    write(emit, ssa(value), _view(emit, buffer, offset, value.type), ())


def _buffer(emit: Emitter, tape: SSAValue, which: int) -> SSAValue:
    return read(emit, tape, [emit.index(which)])


def _clear(emit: Emitter, buffer: SSAValue, start: Value, stop: Value) -> None:
    zero = emit.i64(0)
    emit.loop(start, stop, lambda emit, at, _: _poke(emit, buffer, at, zero), step=emit.index(WORD))


def _allocate(emit: Emitter, capacity: SSAValue) -> SSAValue:
    return emit.value(memref.AllocOp([capacity], (), BYTES, IntegerAttr(_ALIGNMENT, i64)))


class Storage:
    """Emits the operations on tapes, and in `finish` the functions that they call."""

    def __init__(self, module: ModuleOp):
        self._module = module
        taken = {op.sym_name.data for op in module.ops if isinstance(op, func.FuncOp)}
        self._prefix = "tape_"
        while any(name.startswith(self._prefix) for name in taken):
            self._prefix += "_"
        self._called: dict[str, tuple[list[Attribute], Sequence[Attribute]]] = {}
        self._owned_types: dict[Attribute, int] = {}
        self._widest_read = 0

    def _call(
        self,
        emit: Emitter,
        name: str,
        arguments: Sequence[Value],
        results: Sequence[Attribute] = (),
    ) -> Sequence[SSAValue]:
        self._called[name] = [argument.type for argument in arguments], results
        call = func.CallOp(self._prefix + name, [ssa(a) for a in arguments], results)
        return emit.insert(call).results

    def new(self, emit: Emitter) -> SSAValue:
        return self._call(emit, "new", (), [TAPE])[0]

    def free(self, emit: Emitter, tape: SSAValue) -> None:
        self._call(emit, "free", [tape])

    def _append(self, emit: Emitter, tape: SSAValue, which: int, size: Value, align: int) -> Expr:
        """Gives the offset of `size` new bytes. The buffer may move."""
        arguments = [tape, emit.index(which), size, emit.index(align)]
        return emit(self._call(emit, "append", arguments, [INDEX])[0])

    def reserve(self, emit: Emitter, tape: SSAValue, count: SSAValue, zeroed: bool) -> Expr:
        size = emit(count) * WORD
        start = self._append(emit, tape, _CELLS, size, WORD)
        if zeroed:
            _clear(emit, _buffer(emit, tape, _CELLS), start, start + size)
        # The buffer's first word is its header, and no cell.
        return start / WORD - 1

    def write(self, emit: Emitter, tape: SSAValue, cell: Expr, value: SSAValue) -> None:
        if (size := size_of(emit, value.type)) > WORD:
            align = WORD if isinstance(value.type, MemRefType) else gcd(size, _ALIGNMENT)
            offset = self._append(emit, tape, _HEAP, emit.index(size), max(align, WORD))
            _poke(emit, _buffer(emit, tape, _HEAP), offset, value)
            value = (offset - _ALIGNMENT).value
        _poke(emit, _buffer(emit, tape, _CELLS), (cell + 1) * WORD, value)

    def read(self, emit: Emitter, tape: SSAValue, cell: Expr, type: Attribute) -> Expr:
        cells, at = _buffer(emit, tape, _CELLS), (cell + 1) * WORD
        if (size := size_of(emit, type)) <= WORD:
            return _peek(emit, cells, at, type)
        # A zeroed cell leads to the zeros that follow the heap's header.
        self._widest_read = max(self._widest_read, size)
        return _peek(emit, _buffer(emit, tape, _HEAP), _peek(emit, cells, at) + _ALIGNMENT, type)

    def own(self, emit: Emitter, tape: SSAValue, resource: SSAValue) -> None:
        kind = self._owned_types.setdefault(resource.type, len(self._owned_types))
        size = emit.index(_RESOURCE + size_of(emit, resource.type))
        entry = self._append(emit, tape, _HEAP, size, WORD)
        heap = _buffer(emit, tape, _HEAP)
        _poke(emit, heap, entry + _NEXT, _peek(emit, heap, _LAST_OWNED))
        _poke(emit, heap, entry + _KIND, emit.index(kind))
        _poke(emit, heap, entry + _RESOURCE, resource)
        _poke(emit, heap, _LAST_OWNED, entry)

    def finish(self) -> None:
        bodies: dict[str, Callable[..., Sequence[Value]]] = {
            "new": self._define_new,
            "append": self._define_append,
            "free": self._define_free,
        }
        for name, define in bodies.items():
            if name in self._called:
                parameters, results = self._called[name]
                emit = Emitter(Block(arg_types=parameters))
                emit.insert(func.ReturnOp(*map(ssa, define(emit, *emit.block.args))))
                signature, body = (parameters, results), Region(emit.block)
                function = func.FuncOp(self._prefix + name, signature, body, "private")
                self._module.body.block.add_op(function)

    def _define_new(self, emit: Emitter) -> Sequence[Value]:
        tape = emit.value(memref.AllocOp((), (), TAPE))
        for which, used in ((_CELLS, WORD), (_HEAP, _ALIGNMENT + self._widest_read)):
            buffer = _allocate(emit, emit.index(max(_FIRST_CAPACITY, 2 * used)))
            _clear(emit, buffer, emit.index(0), emit.index(used))
            _poke(emit, buffer, _USED, emit.index(used))
            write(emit, buffer, tape, [emit.index(which)])
        return [tape]

    def _define_append(
        self, emit: Emitter, tape: SSAValue, which: SSAValue, size: SSAValue, align: SSAValue
    ) -> Sequence[Value]:
        old = read(emit, tape, [which])
        used = _peek(emit, old, _USED)
        start = used.apply(arith.CeilDivSIOp, align) * align
        end = start + size

        def grow(emit: Emitter) -> None:
            new = _allocate(emit, (emit(end) * 2).value)
            parts = [
                emit.value(memref.ViewOp(buffer, emit.index(0), [used.value], BYTES))
                for buffer in (old, new)
            ]
            emit.insert(memref.CopyOp(*parts))
            emit.insert(memref.DeallocOp.get(old))
            write(emit, new, tape, [which])

        emit.branch(end > extent(emit, old, 0), grow)
        _poke(emit, read(emit, tape, [which]), _USED, end)
        return [start]

    def _define_free(self, emit: Emitter, tape: SSAValue) -> Sequence[Value]:
        cells, heap = _buffer(emit, tape, _CELLS), _buffer(emit, tape, _HEAP)
        if self._owned_types:
            test, step = (Emitter(Block(arg_types=[INDEX])) for _ in range(2))
            test.insert(scf.ConditionOp(test(test.block.args[0]).ne(0).value, *test.block.args))
            entry = step(step.block.args[0])
            for type in self._owned_types:
                self._free_if_of_type(step, heap, entry, type)
            step.insert(scf.YieldOp(_peek(step, heap, entry + _NEXT).value))
            last = _peek(emit, heap, _LAST_OWNED).value
            emit.insert(scf.WhileOp([last], [INDEX], [test.block], [step.block]))
        for buffer in (cells, heap, tape):
            emit.insert(memref.DeallocOp.get(buffer))
        return ()

    def _free_if_of_type(self, emit: Emitter, heap: SSAValue, entry: Expr, type: Attribute) -> None:
        def release(emit: Emitter) -> None:
            resource = _peek(emit, heap, emit(entry) + _RESOURCE, type).value
            if type == TAPE:
                self.free(emit, resource)
            else:
                emit.insert(memref.DeallocOp.get(resource))

        emit.branch(_peek(emit, heap, entry + _KIND).eq(self._owned_types[type]), release)
