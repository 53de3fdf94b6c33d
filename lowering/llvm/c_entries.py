"""Entry points for C: plain pointers and extents in, a status out, and a context on the stack."""

from collections.abc import Iterator, Sequence, Set
from itertools import combinations

from xdsl.dialects import func
from xdsl.dialects.builtin import i1, i8, i32, i64
from xdsl.ir import Attribute, SSAValue

from ad_dialect.diagnostics import compile_error
from silad.lowering.abi import frame as frames
from silad.lowering.abi.records import WORD, Context, Object, Status
from silad.lowering.abi.shapes import Array, Buffer, Opaque, Scalar, Shape, Signature, leaves, pack
from silad.lowering.llvm.conversion.functions import Functions
from silad.lowering.llvm.emit.builder import LLVMBuilder, Prototype
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.types import ptr, size_of
from silad.lowering.llvm.entries import define_call, frame_words, scalar_type
from silad.lowering.llvm.runtime import objects, pool, traps

_Span = tuple[SSAValue, SSAValue]
"""The first address of a buffer, and the one after its last."""


def _is_plain(atom: Shape) -> bool:
    if isinstance(atom, Array):
        return all(isinstance(part, Scalar) for part in frames.atoms([atom.element]))
    return not isinstance(atom, Opaque)


def _element_size(atom: Shape) -> int:
    if isinstance(atom, Buffer):
        return size_of(scalar_type(atom.element))
    return pack(leaves(atom.element))[1] if isinstance(atom, Array) else 1


def _extents(atom: Shape) -> Sequence[int | None]:
    """An array or a string has one extent, its length, which the caller gives."""
    if isinstance(atom, Buffer):
        return atom.extents
    return () if isinstance(atom, Scalar) else (None,)


def _c_types(atom: Shape, as_result: bool) -> list[Attribute]:
    if isinstance(atom, Scalar) and not as_result:
        return [i8 if type == i1 else type for type in map(scalar_type, frames.words([atom]))]
    return [ptr, *[i64] * list(_extents(atom)).count(None)]


def _given_extents(atom: Shape, arguments: Iterator[SSAValue]) -> list[Int]:
    return [next(arguments) if known is None else known for known in _extents(atom)]


def _store_argument(
    b: LLVMBuilder, atom: Shape, arguments: Iterator[SSAValue], words: Iterator[SSAValue]
) -> _Span | None:
    """Puts an argument in the frame. For a buffer, gives the addresses that it takes up."""
    if isinstance(atom, Scalar):
        for _ in frames.words([atom]):
            b.store(next(words), next(arguments))
        return None
    pointer, extents = next(arguments), _given_extents(atom, arguments)
    for extent in extents:
        with b.when(b.compare("slt", extent, 0)):
            b.ret(b.constant(Status.WRONG_SHAPE.value, i32))
    size = b.product(_element_size(atom), *extents)
    if isinstance(atom, Buffer):
        for value in (pointer, *extents):
            b.store(next(words), b.value(value))
        return b.address(pointer), b.add(b.address(pointer), size)
    header = b.stack(Object.SIZE)
    objects.initialize(b, header, Object.IMMORTAL, size, extents[0], pointer)
    b.store(next(words), header)
    return None


def _refuse_overlap(b: LLVMBuilder, first: _Span, second: _Span) -> None:
    start, stop = b.apply("umax", first[0], second[0]), b.apply("umin", first[1], second[1])
    with b.when(b.compare("ult", start, stop)):
        b.ret(b.constant(Status.TRAP.value, i32))


def _locate(
    b: LLVMBuilder, atom: Shape, words: Iterator[SSAValue]
) -> tuple[SSAValue, list[SSAValue]]:
    """Where a result's elements are, and its extents."""
    own = [next(words) for _ in frames.words([atom], as_result=True)]
    if isinstance(atom, Scalar):
        if len(own) == 2:
            # A frame gives each part of a complex number a word, where C has them side by side.
            part = scalar_type(frames.words([atom])[0])
            b.store(b.offset(own[0], size_of(part)), b.load(own[1], part))
        return own[0], []
    pointer = b.load(own[0], ptr)
    if isinstance(atom, Buffer):
        return pointer, [b.load(word, i64) for word in own[1:-1]]
    payload = objects.word_or_zero(b, pointer, Object.PAYLOAD)
    return payload, [objects.word_or_zero(b, pointer, Object.LENGTH)]


def _deliver(
    b: LLVMBuilder,
    results: Sequence[Shape],
    arguments: Iterator[SSAValue],
    words: Iterator[SSAValue],
) -> SSAValue:
    """Writes all the results or, if an extent is not what the caller said, none."""
    fits = b.constant(1, i1)
    copies: list[tuple[SSAValue, SSAValue, Int]] = []
    for atom in results:
        target, room = next(arguments), _given_extents(atom, arguments)
        source, extents = _locate(b, atom, words)
        for given, actual in zip(room, extents):
            is_skipped = b.compare("eq", target, 0)
            fits = b.both(fits, b.either(is_skipped, b.compare("eq", given, actual)))
        size = size_of(scalar_type(atom)) if isinstance(atom, Scalar) else _element_size(atom)
        copies.append((target, source, b.product(size, *extents)))
    with b.when(fits):
        for target, source, size in copies:
            with b.when(b.compare("ne", target, 0)):
                b.move(target, source, size)
    return b.select(fits, b.constant(Status.OK.value, i32), Status.WRONG_SHAPE.value)


def define_c_entry(
    functions: Functions,
    function: func.FuncOp,
    signature: Signature,
    symbol: str,
    written: Set[int],
) -> None:
    """`written` numbers the parameters that the function, or the one it derives, may change."""
    parameters, results = frames.parameter_atoms(signature), list(frames.atoms(signature.results))
    if not all(map(_is_plain, (*parameters, *results))):
        raise compile_error(function, "only numbers, and flat arrays of them, can cross to C")
    body = f"silad.call.{symbol}"
    define_call(functions, function, signature, body, None)
    inputs = [type for atom in parameters for type in _c_types(atom, as_result=False)]
    inputs += [type for atom in results for type in _c_types(atom, as_result=True)]
    prototype = Prototype(symbol, tuple(inputs), i32)
    with functions.unit.define(prototype, "external", function.location) as b:
        b.context = b.stack(Context.SIZE)
        b.clear(b.context, Context.JUMP_BUFFER)
        frame = b.stack(WORD * len(frames.words([*parameters, *results], as_result=True)))
        arguments, words = iter(b.arguments), frame_words(b, frame)
        spans = [
            (index, span)
            for index, parameter in enumerate(signature.parameters)
            for atom in frames.atoms([parameter.shape])
            if (span := _store_argument(b, atom, arguments, words)) is not None
        ]
        for (index, span), (other_index, other_span) in combinations(spans, 2):
            if index in written or other_index in written:
                _refuse_overlap(b, span, other_span)
        status = traps.run(b, b.symbol(body), frame)
        failed = b.compare("ne", status, Status.OK.value)
        status = b.unless(failed, status, lambda: _deliver(b, results, arguments, words))
        if pool.is_used(b.unit):
            pool.drain.run(b)
        b.ret(status)
