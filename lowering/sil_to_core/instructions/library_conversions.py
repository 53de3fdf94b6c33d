"""
Which initializer of an integer a library body calls, where SIL prints several alike.

`init(_:)`, `init(truncatingIfNeeded:)` and `init(clamping:)` agree on a number that fits, and the
first traps on any other. So it is never silently wrong, and is taken for a body that is not listed.

The lists follow the source in Swift 6.3's `Swift.swiftinterface`, with what is inlined there. They
say how many conversions each body has, so that one which a toolchain has rewritten is refused.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from sil_dialect.mangling.labels import spell_labels
from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops.calls import WitnessMethodOp
from sil_dialect.ops.symbols import FuncOp
from silad.lowering.sil_to_core.instructions import calls as plain
from silad.lowering.sil_to_core.walk.frame import Frame
from silad.lowering.sil_to_core.walk.library_frame import LibraryFrame, lowers_in_library
from silad.lowering.sil_to_core.walk.methods import ProtocolRequirement
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value

_TRAPS, _TRUNCATES, _CLAMPS = "_:", "truncatingIfNeeded:", "clamping:"

_SHIFTS = ("<<", ">>", "<<=", ">>=")
_TRUNCATING: dict[str, tuple[int, ...]] = {
    # These convert only what fits, but `init(_:)` is made of them.
    **{f"BinaryInteger.{name}(_:)": (6,) for name in ("==", "!=", "<", "<=", ">", ">=")},
    "BinaryInteger.init(_:)": (4, 8),
    "SignedInteger.init(_:)": (25,),
    "UnsignedInteger.init(_:)": (13,),
    "Numeric.init(exactly:)": (2, 4),
    "SignedInteger.init(exactly:)": (13,),
    "UnsignedInteger.init(exactly:)": (7,),
    "Int128.init(exactly:)": (4,),
    "UInt128.init(exactly:)": (2,),
    "FixedWidthInteger.init(clamping:)": (13,),
    # Shifts.
    **{f"BinaryInteger.{name}(_:)": (12,) for name in _SHIFTS},
    **{f"FixedWidthInteger.{name}(_:)": (16,) for name in _SHIFTS},
    **{f"FixedWidthInteger.&{name}(_:)": (1,) for name in _SHIFTS},
    "FixedWidthInteger._nonMaskingLeftShift(_:)": (3,),
    "FixedWidthInteger._nonMaskingRightShift(_:)": (3,),
    "FixedWidthInteger._nonMaskingLeftShiftGeneric(_:)": (16,),
    "FixedWidthInteger._nonMaskingRightShiftGeneric(_:)": (16,),
    "FixedWidthInteger._fullShiftLeft(_:)": (2,),
    "FixedWidthInteger._fullShiftRight(_:)": (2,),
    "FixedWidthInteger._lowBits(_:)": (2,),
    # Other arithmetic on bits.
    "FixedWidthInteger.multipliedFullWidth.split(_:)": (1,),
    "UnsignedInteger.dividingFullWidth(_:)": (3,),
    "SIMDn.init(truncatingIfNeeded:)": (1,),
    # Random numbers.
    "FixedWidthInteger._random(using:)": (2,),
    "FixedWidthInteger.random(in:using:)": (2, 3),
    "SIMD.random(in:using:)": (2,),
    # Text.
    "FixedWidthInteger.init(_:)": (3,),
    "FixedWidthInteger.init(_:radix:)": (3,),
    "_parseInteger(ascii:radix:)": (6,),
    "_parseIntegerDigits(ascii:radix:isNegative:)": (1,),
    "_UTFParser.parseScalar(from:)": (9,),
    "_UIntBuffer.subscript(_:)": (1,),
    "_UIntBuffer.removeFirst(_:)": (1,),
    "_UIntBuffer.Iterator.next(_:)": (1,),
    # The witnesses of `_UIntBuffer`, whose symbols name only the requirement.
    "RangeReplaceableCollection.removeFirst(_:)": (1,),
    "IteratorProtocol.next(_:)": (1,),
}
_CLAMPING = {"SIMDn.init(clamping:)": (1,)}
_BY_BLOCK = {
    "SignedInteger.dividingFullWidth(_:)": {0: _TRUNCATES, 7: _TRAPS, 15: _TRUNCATES, 16: _TRAPS}
}
"""The bodies that have both kinds, with the number of the block that each conversion is in."""


def _formal_type(op: WitnessMethodOp) -> str:
    return op.formal_type.spelling if op.formal_type else ""


def _is_conversion(op: WitnessMethodOp) -> bool:
    """The protocol's other generic initializers take a floating-point number."""
    is_initializer = (op.member.owner, op.member.identifier) == ("BinaryInteger", "init")
    return is_initializer and _formal_type(op).count("BinaryInteger") == 2


def _sets_byte_order(op: WitnessMethodOp) -> bool:
    """`init(bigEndian:)` or `init(littleEndian:)`, which no body of Swift 6.3 calls this way."""
    is_initializer = (op.member.owner, op.member.identifier) == ("FixedWidthInteger", "init")
    return is_initializer and _formal_type(op).endswith("(Self) -> Self")


def _name(function: FuncOp) -> str:
    if (symbol := try_demangle(function.sym_name.data)) is None:
        return ""
    path = re.sub(r"^SIMD\d+", "SIMDn", ".".join((*symbol.context, symbol.base_name)))
    return f"{path}({spell_labels(symbol.labels or ())})"


def _conversion_blocks(function: FuncOp) -> Sequence[int]:
    return [
        number
        for number, block in enumerate(function.body.blocks)
        for op in block.ops
        if isinstance(op, WitnessMethodOp) and _is_conversion(op)
    ]


def conversion_labels(function: FuncOp, op: WitnessMethodOp) -> str:
    name, blocks = _name(function), _conversion_blocks(function)
    if len(blocks) in _TRUNCATING.get(name, ()):
        return _TRUNCATES
    if len(blocks) in _CLAMPING.get(name, ()):
        return _CLAMPS
    if blocks == list(_BY_BLOCK.get(name, ())) and op.parent:
        return _BY_BLOCK[name][function.body.get_block_index(op.parent)]
    if name in _TRUNCATING or name in _CLAMPING or name in _BY_BLOCK:
        raise Unsupported(
            "SIL does not say whether it traps, truncates or clamps where it converts an integer, "
            "and this toolchain's version of it is not known"
        )
    return _TRAPS


@lowers_in_library(WitnessMethodOp)
def witness_method(frame: Frame, op: WitnessMethodOp) -> Value:
    member = op.member
    if not isinstance(frame, LibraryFrame):
        return plain.witness_method(frame, op)
    if _sets_byte_order(op):
        raise Unsupported("SIL does not say which byte order it reads an integer in")
    if _is_conversion(op):
        member = replace(member, labels=conversion_labels(frame.function, op))
    return plain.static_result(frame, op, ProtocolRequirement(member, op.formal_type))
