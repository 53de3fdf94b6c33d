"""Functions that call a lowered function with what a frame holds, and put its results there."""

from collections.abc import Iterator, Sequence
from itertools import count, islice

from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerType, VectorType, f32, f64, i64
from xdsl.ir import Attribute, SSAValue

from ad_dialect.diagnostics import compile_error
from silad.lowering.abi import frame as frames
from silad.lowering.abi.records import WORD, Context, Status
from silad.lowering.abi.shapes import Array, Buffer, Opaque, Scalar, Shape, Signature, Text, leaves
from silad.lowering.llvm.conversion import views
from silad.lowering.llvm.conversion.core_types import parts_of
from silad.lowering.llvm.conversion.functions import Functions
from silad.lowering.llvm.conversion.views import Descriptor, StaticLayout
from silad.lowering.llvm.emit.builder import LLVMBuilder, Prototype
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.types import lanes, offsets_of, ptr, scalar_of, size_of
from silad.lowering.llvm.runtime import objects, pool, traps, workers

CoreType = Attribute | StaticLayout

_SCALARS: dict[str, Attribute] = {
    "f32": f32,
    "f64": f64,
    "index": i64,
    "complex<f32>": VectorType(f32, [2]),
    "complex<f64>": VectorType(f64, [2]),
    **{f"i{width}": IntegerType(width) for width in (1, 8, 16, 32, 64)},
}


def scalar_type(scalar: Scalar) -> Attribute:
    return _SCALARS[scalar.type]


def frame_words(b: LLVMBuilder, frame: SSAValue, start: int = 0) -> Iterator[SSAValue]:
    return (b.offset(frame, WORD * index) for index in count(start))


def _fits(atom: Shape, types: Sequence[CoreType]) -> bool:
    match atom:
        case Opaque():
            return len(types) == len(atom.leaves)
        case Scalar():
            return list(types) == [_SCALARS.get(atom.type)]
        case Buffer() if types and isinstance(layout := types[0], StaticLayout):
            is_same = layout.element == _SCALARS.get(atom.element.type)
            return is_same and len(layout.sizes) == len(atom.extents)
        case Buffer() if types and isinstance(vector := types[0], Attribute):
            return scalar_of(vector) == _SCALARS.get(atom.element.type) and bool(lanes(vector))
        case _:
            return list(types) == [ptr]


def _pair_up(
    functions: Functions, function: func.FuncOp, atoms: Sequence[Shape], types: Sequence[Attribute]
) -> list[tuple[Shape, list[CoreType]]]:
    """Each atom with the types of the function's values that it stands for."""
    rest = (functions.types(type, function) for type in types)
    pairs = [(atom, list(islice(rest, len(leaves(atom))))) for atom in atoms]
    if next(rest, None) is not None or not all(_fits(*pair) for pair in pairs):
        name = function.sym_name.data
        raise compile_error(function, f"cannot call '{name}', of type {function.function_type}")
    return pairs


def _is_row_major(layout: StaticLayout) -> bool:
    """Whether a buffer without gaps has this layout, whatever its extents."""
    stride: int | None = 1
    for size, claimed in zip(layout.sizes[::-1], (layout.strides or ())[::-1]):
        if claimed is not None and claimed != stride:
            return False
        stride = None if stride is None or size is None else stride * size
    return True


class _Arguments:
    """Reads a function's arguments from a frame."""

    def __init__(self, b: LLVMBuilder, words: Iterator[SSAValue]):
        self.b, self.words = b, words
        self.copies: list[tuple[Descriptor, Descriptor]] = []
        """Each buffer that was copied to give it its layout: the copy and the original."""

    def read(self, atom: Shape, types: Sequence[CoreType]) -> list[SSAValue]:
        b = self.b
        if isinstance(atom, Scalar):
            type = scalar_type(atom)
            if not lanes(type):
                return [b.load(next(self.words), type)]
            value = b.zero(type)
            for lane in range(2):
                value = b.with_lane(value, lane, b.load(next(self.words), scalar_of(type)))
            return [value]
        pointer = b.load(next(self.words), ptr)
        if isinstance(atom, Opaque):
            parts = [part for type in types for part in parts_of(type)]
            return [b.load(b.offset(pointer, at), t) for t, at in zip(parts, offsets_of(parts))]
        if isinstance(atom, Buffer):
            extents = [b.load(next(self.words), i64) for _ in atom.extents]
            if isinstance(type := types[0], StaticLayout):
                return self._buffer(type, pointer, extents)
            return [b.load(pointer, type)]
        return [pointer]

    def _buffer(
        self, layout: StaticLayout, pointer: SSAValue, extents: list[SSAValue]
    ) -> list[SSAValue]:
        b = self.b
        sizes = views.known_or_actual(layout.sizes, extents)
        view = Descriptor.packed(b, layout.element, b.zero(ptr), pointer, sizes)
        if not _is_row_major(layout):
            copy = views.allocate(b, layout, sizes)
            views.copy(b, view, copy)
            self.copies.append((copy, view))
            return layout.split(b, copy)
        block, _, *rest = layout.split(b, view)
        return [block, view.advanced(b, -(layout.offset or 0), inbounds=False), *rest]


def _result_words(
    b: LLVMBuilder, atom: Shape, types: Sequence[CoreType], parts: Iterator[SSAValue]
) -> Sequence[Int]:
    """The words of a result in the frame, and after those any block that it was copied from."""
    if isinstance(atom, Opaque):
        values = list(islice(parts, sum(len(parts_of(type)) for type in types)))
        offsets = offsets_of([value.type for value in values])
        box = pool.allocate(b, offsets[-1])
        for value, offset in zip(values, offsets):
            b.store(b.offset(box, offset), value)
        return [box]
    if not isinstance(atom, Buffer):
        value = next(parts)
        return [b.lane(value, 0), b.lane(value, 1)] if lanes(value.type) else [value]
    if not isinstance(layout := types[0], StaticLayout):
        block = pool.allocate(b, size_of(layout))
        b.store(block, next(parts))
        return [block, *(extent or 0 for extent in atom.extents), block]
    view = layout.join(b, parts)
    if not view.is_packed:
        packed = views.allocate(b, StaticLayout(layout.element, layout.sizes), view.sizes)
        views.copy(b, view, packed)
        return [packed.base, *view.sizes, packed.block, view.block]
    return [view.base, *view.sizes, view.block]


def _end_call(b: LLVMBuilder) -> None:
    with b.when(is_session := b.compare("ne", b.get(b.context, Context.IS_SESSION), 0)):
        workers.end_threads(b)
    with b.when(b.invert(is_session)):
        if b.unit.options.check_leaks:
            objects.close_globals(b)
            is_clean = b.compare(
                "sle", b.get(b.context, Context.LIVE), b.get(b.context, Context.STRAYS)
            )
            traps.require(b, is_clean, "an allocation is still live after the call", Status.LEAK)
        if pool.is_used(b.unit):
            pool.settle.run(b)


def define_call(
    functions: Functions,
    function: func.FuncOp,
    signature: Signature,
    symbol: str,
    written: frozenset[int] | None,
) -> None:
    """
    Defines `symbol(context, frame)`. From Python, `written` lists the parameters that may change.
    From C it is `None`: any may, and the caller ends the call.
    """
    type = function.function_type
    inputs = _pair_up(functions, function, frames.parameter_atoms(signature), type.inputs.data)
    outputs = _pair_up(
        functions, function, list(frames.atoms(signature.results)), type.outputs.data
    )
    owners = [i for i, p in enumerate(signature.parameters) for _ in frames.atoms([p.shape])]
    linkage = "internal" if written is None else "external"
    with functions.unit.define(Prototype(symbol, (ptr, ptr)), linkage, function.location) as b:
        objects.open_globals(b)
        words = frame_words(b, b.arguments[1])
        readers = [_Arguments(b, words) for _ in inputs]
        arguments = [part for r, pair in zip(readers, inputs) for part in r.read(*pair)]
        parts = iter(functions.call(b, function, arguments, function))
        spent: list[SSAValue] = []
        for atom, types in outputs:
            values = [b.value(value) for value in _result_words(b, atom, types, parts)]
            size = len(frames.words([atom], as_result=True))
            for value in values[:size]:
                b.store(next(words), value)
            spent += values[size:]
        for owner, reader in zip(owners, readers):
            for copy, original in reader.copies:
                if written is None or owner in written:
                    views.copy(b, copy, original)
                spent.append(copy.block)
        for block in spent:
            pool.discard.run(b, block)
        if written is not None and not frames.returns_memory(signature):
            _end_call(b)
        b.ret()


def define_release(functions: Functions, signature: Signature, symbol: str) -> None:
    """Defines `symbol(context, frame)`, which ends a call whose results have been read."""
    start = len(frames.words(frames.parameter_atoms(signature)))
    with functions.unit.define(Prototype(symbol, (ptr, ptr)), "external") as b:
        for atom in frames.atoms(signature.results):
            start += len(frames.words([atom], as_result=True))
            if isinstance(atom, Array | Text | Buffer):
                release = pool.free_once if isinstance(atom, Buffer) else objects.release
                last_word = b.offset(b.arguments[1], WORD * (start - 1))
                release.run(b, b.load(last_word, ptr))
        _end_call(b)
        b.ret()
