"""From the bytes that MLIR keeps for the elements of a constant to those that xDSL keeps."""

from xdsl.dialects.builtin import AnyDenseElement, ComplexType, IntegerType
from xdsl.utils.hints import isa


def is_stored_alike(element: AnyDenseElement) -> bool:
    """Whether xDSL and every version of MLIR agree on the bytes of such elements."""
    scalar = element.element_type if isa(element, ComplexType) else element
    return not isa(scalar, IntegerType) or scalar.bitwidth in (8, 16, 32, 64)


def _booleans(data: bytes, type: IntegerType, count: int) -> bytes:
    """Older versions of MLIR pack eight to a byte. Newer ones, and xDSL, give each its own."""
    false, true = (type.pack([type.get_normalized_value(truth)]) for truth in (0, 1))
    if len(data) != count and len(data) == (count + 7) // 8:
        data = bytes(byte >> bit & 1 for byte in data for bit in range(8))[:count]
    return data.translate(false + true * 255)


def _odd_integers(data: bytes, type: IntegerType, count: int) -> bytes:
    """MLIR rounds the width up to whole bytes and fills with zeros; xDSL extends the sign."""
    tight = (type.bitwidth + 7) // 8
    size = tight if len(data) in (tight, tight * count) else type.compile_time_size
    if len(data) % size:
        return b""
    numbers = (int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size))
    return type.pack([type.get_normalized_value(n % (1 << type.bitwidth)) for n in numbers])


def stored_elements(data: bytes, element: AnyDenseElement, count: int) -> bytes:
    """The caller checks the length of the result, which may also be that of one element."""
    if is_stored_alike(element):
        return data
    if not isa(element, IntegerType):
        raise ValueError(f"cannot read elements of type {element} from bytes")
    if element.bitwidth == 1:
        return _booleans(data, element, count)
    return _odd_integers(data, element, count)
