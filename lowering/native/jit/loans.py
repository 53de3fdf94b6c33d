"""
Large tensors that reach Python in the memory that the compiled code wrote them to.

When such an array dies, the function's next call reuses its memory, whose pages are mapped.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

from silad.lowering.abi import frame as frames
from silad.lowering.abi.shapes import Buffer, Signature
from silad.lowering.llvm.target import c_library
from silad.lowering.native.jit.context import RUN, CallContext, Library
from silad.lowering.native.jit.formats import dtype_of

LEND, TAKE_BACK = "silad.loans.lend", "silad.loans.take_back"

_LEAST_BYTES = 1 << 18
"""A smaller array is sooner copied."""
_MOST_SPARE_BYTES = 1 << 30

_Block = ctypes.c_int64 * 2
"""A block of the pool, and what `malloc` gave for it."""


class _Result(NamedTuple):
    """A tensor, by the words that it has in the frame."""

    first: int
    last: int
    element_size: int


def lendable_results(signature: Signature) -> list[_Result]:
    """A tensor has a buffer to itself, unlike a `memref`."""
    found: list[_Result] = []
    start = 0
    for atom in frames.atoms(signature.results):
        first, start = start, start + len(frames.words([atom], as_result=True))
        if isinstance(atom, Buffer) and atom.kind == "tensor":
            size = dtype_of(atom.element).itemsize
            if None in atom.extents or prod(filter(None, atom.extents)) * size >= _LEAST_BYTES:
                found.append(_Result(first, start - 1, size))
    return found


class Loan:
    """Bytes that NumPy can view. They are given back when the last view is gone."""

    def __init__(self, address: int, size: int, give_back: Callable[[], None]):
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": (size,),
            "typestr": "|u1",
        }
        self._give_back = give_back

    def __del__(self) -> None:
        self._give_back()


class Lender:
    """For the calls of one function, from any thread."""

    def __init__(self, library: Library, results: list[_Result], first_word: int):
        self._results, self._first_word = results, first_word
        self._run, self._free = library.function(RUN), c_library.deallocator()
        self._lend, self._take_back = library.address(LEND), library.address(TAKE_BACK)
        self._spare: list[Any] = []

    def __del__(self) -> None:
        for block in self._spare:
            self._free(block[1])

    def _keep(self, block: Any, size: int) -> None:
        """No more than one call needs."""
        if len(self._spare) < len(self._results) and size <= _MOST_SPARE_BYTES:
            self._spare.append(block)
        else:
            self._free(block[1])

    def take_back(self, context: CallContext) -> None:
        while self._spare:
            try:
                block = self._spare.pop()
            except IndexError:
                return  # Another thread was first.
            self._run(context.pointer, self._take_back, block)

    def _loan(self, address: int, size: int, block: Any) -> Loan:
        return Loan(address, size, lambda: self._keep(block, size))

    def lend(self, context: CallContext, frame: Any, words: tuple[Any, ...]) -> tuple[Any, ...]:
        """The words of the results, with a `Loan` for the address of each that is large."""
        changed = list(words)
        for first, last, element_size in self._results:
            size = prod(words[first + 1 : last]) * element_size
            if size >= _LEAST_BYTES:
                block = _Block(words[last])
                self._run(context.pointer, self._lend, block)
                if block[1]:
                    changed[first] = self._loan(words[first], size, block)
                    frame[self._first_word + last] = 0
        return tuple(changed)
