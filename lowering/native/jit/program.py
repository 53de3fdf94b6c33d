"""Compiled code as plain data, and calls into it. Nothing here imports xDSL."""

from __future__ import annotations

import ctypes
import os
import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ad_dialect.errors import CompileError, TrapError
from silad.lowering.abi import frame as frames
from silad.lowering.abi import records as layout
from silad.lowering.abi.records import WORD
from silad.lowering.abi.shapes import Field, Opaque, Record, Scalar, Signature
from silad.lowering.llvm.target.machine import HOST, host_features
from silad.lowering.native.jit.arguments import Encoders
from silad.lowering.native.jit.coercion import PLAIN_NUMBERS, Keep, Mismatch
from silad.lowering.native.jit.context import DRAIN, RUN, CallContext, Library, per_thread
from silad.lowering.native.jit.formats import frame_format
from silad.lowering.native.jit.loans import LEND, Lender, lendable_results
from silad.lowering.native.jit.results import decoder
from silad.lowering.native.jit.write_back import LostWrite, Staged, write_back


@dataclass(frozen=True)
class Entry:
    """A function that Python calls."""

    signature: Signature
    by_reference: frozenset[int] = frozenset()
    """The parameters whose buffers it may write. Other buffers it must only read."""
    position: str = ""
    """The function's `file:line:column`, for a trap that has none, as when memory runs out."""


def call_symbol(index: int) -> str:
    return f"silad.call.{index}"


def release_symbol(index: int) -> str:
    return f"silad.release.{index}"


@dataclass(frozen=True)
class NativeProgram:
    """Object files and what it takes to call them. It is linked on first use, and pickles."""

    objects: tuple[bytes, ...]
    entries: dict[str, Entry]
    symbols: tuple[str, ...]
    triple: str
    features: str

    def __reduce__(self) -> tuple[Any, ...]:
        return NativeProgram, (self.objects, self.entries, self.symbols, self.triple, self.features)

    @property
    def runs_here(self) -> bool:
        needed = {feature for feature in self.features.split(",") if feature.startswith("+")}
        return self.triple == HOST.full_triple and needed <= set(host_features().split(","))

    @cached_property
    def library(self) -> Library:
        if not self.runs_here:
            raise CompileError("this code was compiled for another kind of processor")
        return Library(self.objects, self.symbols)

    @cached_property
    def _session_callers(self) -> dict[str, _Caller]:
        # Threads that race may each link a library, and a tape holds addresses in one.
        library = self.library
        return {name: _caller(self, library, name, in_session=True) for name in self.entries}

    def function(self, name: str) -> Callable[..., Any]:
        """The result is the function's only one, or else a tuple of them."""
        return _caller(self, self.library, name, in_session=False)

    def session(self) -> Session:
        return Session(self._session_callers)


_Caller = Callable[..., Any]


def _has_opaque(signature: Signature) -> bool:
    return any(isinstance(atom, Opaque) for atom in frames.atoms(signature.results))


def _wrong_count(signature: Signature, given: int) -> TypeError:
    names = ", ".join(field.name or "_" for field in signature.parameters)
    count = len(signature.parameters)
    noun = "argument" if count == 1 else "arguments"
    return TypeError(f"expected {count} {noun} ({names}), got {given}")


def _explain(signature: Signature, position: int, mismatch: Mismatch) -> Exception:
    name = signature.parameters[position].name
    label = f"argument {position}" if name is None else f"argument '{name}'"
    return mismatch.kind(f"{label}{mismatch.path}: {mismatch}")


def _encoder(entry: Entry, copy: bool) -> Callable[[tuple[Any, ...], Keep], list[Any]]:
    signature = entry.signature
    encoders = [
        Encoders(copy, by_reference=position in entry.by_reference)(field.shape)
        for position, field in enumerate(signature.parameters)
    ]

    def encode_all(arguments: tuple[Any, ...], keep: Keep) -> list[Any]:
        if len(arguments) != len(encoders):
            raise _wrong_count(signature, len(arguments))
        words: list[Any] = []
        position = 0
        try:
            for encode in encoders:
                words += encode(arguments[position], keep)
                position += 1
        except Mismatch as mismatch:
            raise _explain(signature, position, mismatch) from None
        return words

    return encode_all


def _deferred_writes(
    entry: Entry, arguments: tuple[Any, ...], keep: Keep
) -> Callable[[], None] | None:
    """What to run after the call, if it writes to copies. If that fails, no argument changes."""
    staged = [item for item in keep if type(item) is Staged]
    if not staged:
        return None
    copied = {id(item.original) for item in staged}
    lent = [np.asarray(arguments[i]) for i in entry.by_reference if id(arguments[i]) not in copied]
    saved = [array.copy() for array in lent]

    def finish() -> None:
        try:
            write_back(staged)
        except LostWrite as lost:
            for array, contents in zip(lent, saved):
                array[...] = contents
            position = min(i for i in entry.by_reference if arguments[i] is lost.original)
            raise _explain(entry.signature, position, Mismatch(ValueError, str(lost))) from None

    return finish


def _takes_plain_numbers(signature: Signature) -> bool:
    """Whether `struct` can check the arguments itself. It would take anything for a bool."""
    return all(
        isinstance(shape, Scalar) and shape.type != "i1" and not frames.part_of_complex(shape)
        for shape in (field.shape for field in signature.parameters)
    )


def _caller(program: NativeProgram, library: Library, name: str, in_session: bool) -> _Caller:
    """Works out beforehand all that it can, since a call on scalars should take a microsecond."""
    entry, index = program.entries[name], list(program.entries).index(name)
    signature, allocates = entry.signature, DRAIN in program.symbols
    outlives = in_session and _has_opaque(signature)
    encode, is_plain = _encoder(entry, copy=outlives), _takes_plain_numbers(signature)
    inputs = frame_format(frames.words(frames.parameter_atoms(signature)))
    outputs = frame_format(frames.words(signature.results, as_result=True))
    results = [Field(None, shape) for shape in signature.results]
    decode = decoder(results[0].shape if len(results) == 1 else Record(tuple(results)))
    new_frame = ctypes.c_int64 * ((inputs.size + outputs.size) // WORD)
    pack, unpack, results_start = inputs.pack_into, outputs.unpack_from, inputs.size
    run, body = library.function(RUN), library.address(call_symbol(index))
    release = library.address(release_symbol(index)) if frames.returns_memory(signature) else None
    writes, are_plain = bool(entry.by_reference), PLAIN_NUMBERS.issuperset
    lendable = lendable_results(signature) if LEND in program.symbols else []
    lender = Lender(library, lendable, results_start // WORD) if lendable else None

    def call(*arguments: Any, _session: Session | None = None) -> Any:
        keep: Keep = []
        frame = new_frame()
        if not (is_plain and are_plain(map(type, arguments))):
            pack(frame, 0, *encode(arguments, keep))
        else:
            try:
                pack(frame, 0, *arguments)
            except (struct.error, OverflowError, TypeError):
                pack(frame, 0, *encode(arguments, keep))
        finish = _deferred_writes(entry, arguments, keep) if writes else None
        # After an exception the context is not put back, and so is freed.
        idle = per_thread.idle if _session is None else _session.admit(keep, outlives)
        context = idle.pop() if idle else CallContext()
        if allocates:
            context.owner[0] = library
        if lender is not None:
            lender.take_back(context)
        if run(context.pointer, body, frame):
            context.fail(entry.position)
        if allocates and context[layout.Context.HAS_NEW_THREADS]:
            context.keep_for_threads(library)
        words = unpack(frame, results_start)
        result = decode(words if lender is None else lender.lend(context, frame, words))
        if release is not None and run(context.pointer, release, frame):
            context.fail(entry.position)
        idle.append(context)
        if finish is not None:
            finish()
        return result

    return call


class Session:
    """
    Calls that share their memory, so that an opaque result of one can be passed to another.

    A call that returns one works on copies of its arguments. All is freed with the session.
    """

    def __init__(self, callers: dict[str, _Caller]):
        self._callers = callers
        self._idle = [CallContext()]
        self._idle[0][layout.Context.IS_SESSION] = 1
        self._kept: Keep = []
        self._locks: dict[int, threading.RLock] = {}
        """By process: a fork may copy a lock that another thread holds."""

    def admit(self, keep: Keep, outlives: bool) -> list[CallContext]:
        if not self._idle:
            raise TrapError("an earlier call has failed, and its tape is gone: call vjp again")
        if outlives:
            self._kept += keep
        self._idle[0].move_to_this_thread()
        return self._idle

    def call(self, name: str, *arguments: Any) -> Any:
        with self._locks.setdefault(os.getpid(), threading.RLock()):
            return self._callers[name](*arguments, _session=self)
