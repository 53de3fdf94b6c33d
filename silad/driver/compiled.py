"""What the compiler hands back, and the cache keeps. Plain data, which loads without xDSL."""

from dataclasses import dataclass

from silad.lowering.abi.shapes import Signature
from silad.lowering.native.jit.program import NativeProgram

ENTRY = "silad.entry"
PULLBACK_ENTRY = "silad.pullback"

STAGES = ("input", "core", "simplified", "differentiated", "optimized", "llvm", "asm")


@dataclass(frozen=True)
class Contents:
    """What is known of a module once it has been read."""

    symbols: tuple[str, ...]
    """Of the functions that have a body."""

    is_built_in: bool
    """Whether it uses only the dialects of xDSL and silad."""


@dataclass(frozen=True)
class Compiled:
    program: NativeProgram

    original: Signature
    """Of the function that it was derived from in the first place."""

    inner: Signature
    """Of the function that the last step was applied to."""

    written: frozenset[int]
    """The buffers among the parameters that the original function may write to."""

    speculative: bool
    """Whether a result with a NaN in it is in doubt, and needs the guarded code."""

    has_effects: bool
    """Whether a second run would be noticed, as it is if the function prints."""

    draw: str | None
    """The position at which it draws a random number or reads a line, if it does."""
