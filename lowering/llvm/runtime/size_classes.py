"""
The sizes in which memory is handed out.

They are multiples of 64 bytes, and past 512 bytes four to each doubling. Past 128 KiB they are
powers of two, which serve more requests, and whose unused pages cost nothing.
"""

from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from silad.lowering.abi.records import Block
from silad.lowering.llvm.emit.builder import LLVMBuilder

_UNIT_BITS = Block.ALIGNMENT.bit_length() - 1
_STEP_BITS = 2
"""A doubling has two to the power of this many sizes."""
_FINE_BITS = 17
_FINE_CLASSES = (_FINE_BITS - _UNIT_BITS - 1) << _STEP_BITS
LARGEST_FINE = 1 << _FINE_BITS


def rounded(size: int) -> int:
    length = (max(size, 1) - 1).bit_length()
    if length > _FINE_BITS:
        return 1 << length
    step = 1 << max(_UNIT_BITS, length - _STEP_BITS - 1)
    return -(-max(size, 1) // step) * step


def _bit_length(b: LLVMBuilder, number: SSAValue) -> SSAValue:
    return b.sub(64, b.apply("ctlz", number, b.zero(i1)))


def fine_class(b: LLVMBuilder, size: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The number and the size of the class, for a size from one to `LARGEST_FINE`."""
    last = b.sub(size, 1)
    length = _bit_length(b, b.either(last, 1 << (_UNIT_BITS + _STEP_BITS)))
    step_bits = b.sub(length, _STEP_BITS + 1)
    steps = b.shift_right(last, step_bits)
    number = b.add(steps, b.shift_left(b.sub(step_bits, _UNIT_BITS), _STEP_BITS))
    return number, b.shift_left(b.add(steps, 1), step_bits)


def any_class(b: LLVMBuilder, size: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The same for any size above zero."""
    is_fine, length = b.compare("ule", size, LARGEST_FINE), _bit_length(b, b.sub(size, 1))
    coarse = b.add(length, _FINE_CLASSES - _FINE_BITS - 1), b.shift_left(1, length)
    number, size = (b.select(is_fine, *pair) for pair in zip(fine_class(b, size), coarse))
    return number, size
