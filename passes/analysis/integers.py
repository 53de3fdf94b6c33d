"""What integer ops give on constants, and what is known of the range of a value."""

import operator
from collections.abc import Callable, Sequence

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from ad_dialect import runtime as rt
from silad.passes.analysis.constants import integer

PREDICATES = arith.CMPI_COMPARISON_OPERATIONS
NEGATED = {"eq": "ne", "slt": "sge", "sle": "sgt", "ult": "uge", "ule": "ugt"}
"""The predicate that holds exactly when this one does not."""
NEGATED.update({b: a for a, b in NEGATED.items()})
SWAPPED = {"eq": "eq", "ne": "ne", "slt": "sgt", "sle": "sge", "ult": "ugt", "ule": "uge"}
"""The predicate that says the same of the operands in the other order."""
SWAPPED.update({b: a for a, b in SWAPPED.items()})
_RELATIONS: dict[str, Callable[[int, int], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    **dict.fromkeys(("slt", "ult"), operator.lt),
    **dict.fromkeys(("sle", "ule"), operator.le),
    **dict.fromkeys(("sgt", "ugt"), operator.gt),
    **dict.fromkeys(("sge", "uge"), operator.ge),
}

_LONGEST_ARRAY = 2**57
"""No memory holds more elements, and the types to which raw memory is bound have lower numbers."""

_Binary = Callable[[int, int], int | None]


def _quotient(a: int, b: int) -> int | None:
    """Rounded towards zero. Dividing by minus one may overflow, so it is left to the run."""
    if b in (0, -1):
        return None
    size = abs(a) // abs(b)
    return size if (a < 0) == (b < 0) else -size


def _remainder(a: int, b: int) -> int | None:
    quotient = _quotient(a, b)
    return None if quotient is None else a - quotient * b


_SIGNED: dict[type[Operation], _Binary] = {
    arith.AddiOp: operator.add,
    arith.SubiOp: operator.sub,
    arith.MuliOp: operator.mul,
    arith.AndIOp: int.__and__,
    arith.OrIOp: int.__or__,
    arith.XOrIOp: int.__xor__,
    arith.MinSIOp: min,
    arith.MaxSIOp: max,
    arith.DivSIOp: _quotient,
    arith.RemSIOp: _remainder,
    arith.ShLIOp: lambda a, b: a << b if 0 <= b < 128 else None,
    arith.ShRSIOp: lambda a, b: a >> b if b >= 0 else None,
}
_UNSIGNED: dict[type[Operation], _Binary] = {
    arith.MinUIOp: min,
    arith.MaxUIOp: max,
    arith.DivUIOp: lambda a, b: a // b if b else None,
    arith.CeilDivUIOp: lambda a, b: -(-a // b) if b else None,
    arith.RemUIOp: lambda a, b: a % b if b else None,
    arith.ShRUIOp: int.__rshift__,
}
ARITHMETIC = frozenset[type[Operation]]({arith.AddiOp, arith.SubiOp, arith.MuliOp})
_SIGNED_CASTS = (arith.ExtSIOp, arith.TruncIOp, arith.IndexCastOp)
EVALUATED = frozenset[type[Operation]](
    {*_SIGNED, *_UNSIGNED, *_SIGNED_CASTS, arith.ExtUIOp, arith.CmpiOp}
)

PLAIN: dict[rt.Checked, type[Operation]] = {
    rt.Checked.SADD: arith.AddiOp,
    rt.Checked.SSUB: arith.SubiOp,
    rt.Checked.SMUL: arith.MuliOp,
    rt.Checked.UADD: arith.AddiOp,
    rt.Checked.USUB: arith.SubiOp,
    rt.Checked.UMUL: arith.MuliOp,
}
"""The op that gives what a checked one does, where that does not trap."""
_NO_SIGNED_WRAP = arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])


def is_scalar_integer(type_: Attribute) -> bool:
    return type(type_) is IntegerType or type(type_) is IndexType


def width(type_: Attribute) -> int:
    return type_.bitwidth if isinstance(type_, IntegerType) else 64


def unsigned(number: int, type_: Attribute) -> int:
    return number & ((1 << width(type_)) - 1)


def signed(number: int, type_: Attribute) -> int:
    """The number wrapped into the signed range of a type."""
    half = 1 << (width(type_) - 1)
    return (number + half) % (2 * half) - half


def predicate(comparison: Operation) -> str:
    number = comparison.properties["predicate"]
    assert isinstance(number, IntegerAttr)
    return PREDICATES[number.value.data]


def evaluate(op: Operation, numbers: Sequence[int]) -> int | None:
    """The result of an op on these operands, unless it has none or the op is not known."""
    kind, type_ = type(op), op.operands[0].type
    if kind in _SIGNED:
        result = _SIGNED[kind](*numbers)
    elif kind in _UNSIGNED:
        result = _UNSIGNED[kind](*(unsigned(number, type_) for number in numbers))
    elif kind is arith.CmpiOp:
        name = predicate(op)
        read = unsigned if name.startswith("u") else signed
        result = _RELATIONS[name](*(read(number, type_) for number in numbers))
    elif kind is arith.ExtUIOp:
        result = unsigned(numbers[0], type_)
    elif kind in _SIGNED_CASTS:
        result = numbers[0]
    else:
        return None
    return None if result is None else signed(result, op.results[0].type)


def is_signed(op: rt.CheckedOp) -> bool:
    return op.kind.data.startswith("s")


def exact(kind: type[Operation], lhs: SSAValue, rhs: SSAValue) -> Operation:
    """A sum, difference or product that is known not to overflow as a signed number."""
    return kind.create(
        operands=[lhs, rhs], result_types=[lhs.type], properties={"overflowFlags": _NO_SIGNED_WRAP}
    )


def exact_kind(op: object) -> type[Operation] | None:
    """Which of `+`, `-` and `*` an op is, if its signed result is the mathematical one."""
    if type(op) is rt.CheckedOp:
        return PLAIN[op.kind.data] if is_signed(op) else None
    if type(op) is arith.AddiOp or type(op) is arith.SubiOp or type(op) is arith.MuliOp:
        flags = op.properties.get("overflowFlags")
        if isinstance(flags, arith.IntegerOverflowAttr):
            return type(op) if arith.IntegerOverflowFlag.NSW in flags.data else None
    return None


def loop_counted_by(value: SSAValue) -> scf.ForOp | None:
    if type(value) is BlockArgument and value.index == 0:
        if type(loop := value.block.parent_op()) is scf.ForOp:
            return loop
    return None


def combine(kind: type[Operation], a: tuple[int, int], b: tuple[int, int]) -> tuple[int, int]:
    """The range of the mathematical sum, difference or product of two ranges."""
    corners = [_SIGNED[kind](x, y) or 0 for x in a for y in b]
    return min(corners), max(corners)


def bounds(value: SSAValue, depth: int = 3) -> tuple[int, int]:
    """
    The least and the greatest that a scalar integer can be, as a signed number. `depth` is how many
    ops back to look.
    """
    if (number := integer(value)) is not None:
        return number, number
    high = (1 << (width(value.type) - 1)) - 1
    low, op = -high - 1, value.owner
    if type(op) is rt.LengthOp:
        return 0, _LONGEST_ARRAY
    if type(op) in (rt.SizeOp, memref.DimOp):
        return 0, high
    if depth == 0:
        return low, high
    if (loop := loop_counted_by(value)) is not None:
        least_start, _ = bounds(loop.operands[0], depth - 1)
        _, greatest_stop = bounds(loop.operands[1], depth - 1)
        return least_start, max(least_start, greatest_stop - 1)
    if (kind := exact_kind(op)) is not None and isinstance(op, Operation):
        # A result outside the type's range is ruled out.
        least, greatest = combine(kind, *(bounds(v, depth - 1) for v in op.operands))
        if least <= high and greatest >= low:
            return max(least, low), min(greatest, high)
    elif isinstance(op, arith.AddiOp | arith.SubiOp | arith.MuliOp):
        # A result outside the type's range may wrap to anything.
        least, greatest = combine(type(op), *(bounds(v, depth - 1) for v in op.operands))
        if low <= least and greatest <= high:
            return least, greatest
    elif type(op) is arith.IndexCastOp and is_lossless_cast(op):
        return bounds(op.operands[0], depth - 1)
    elif type(op) is arith.MaxSIOp or type(op) is arith.MinSIOp:
        pick = max if type(op) is arith.MaxSIOp else min
        left, right = (bounds(operand, depth - 1) for operand in op.operands)
        return pick(left[0], right[0]), pick(left[1], right[1])
    elif type(op) is arith.MinUIOp:
        limit = integer(op.operands[1])
        if limit is not None and limit > 0:
            return 0, limit
    elif type(op) is arith.ExtUIOp:
        return 0, (1 << width(op.operands[0].type)) - 1
    return low, high


def extreme_of(kind: type[Operation], value: SSAValue, depth: int = 4) -> list[SSAValue]:
    """The values of which this is the minimum, or the maximum, as `kind` says. Perhaps itself."""
    op = value.owner
    if depth == 0 or type(op) is not kind:
        return [value]
    assert isinstance(op, Operation)
    parts = (part for operand in op.operands for part in extreme_of(kind, operand, depth - 1))
    return list(dict.fromkeys(parts))


def is_lossless_cast(op: Operation) -> bool:
    """Whether an op gives its operand, read as a signed number, in a type at least as wide."""
    if type(op) is not arith.IndexCastOp and type(op) is not arith.ExtSIOp:
        return False
    source, target = op.operands[0].type, op.results[0].type
    return is_scalar_integer(source) and width(source) <= width(target)


def never_wraps(op: Operation) -> bool:
    """Whether a sum, difference, product or cast gives the mathematical result, as signed."""
    if exact_kind(op) is not None or is_lossless_cast(op):
        return True
    if type(op) not in ARITHMETIC or not is_scalar_integer(type_ := op.results[0].type):
        return False
    least, greatest = combine(type(op), *map(bounds, op.operands))
    return signed(least, type_) == least and signed(greatest, type_) == greatest


def decide(name: str, lhs: SSAValue, rhs: SSAValue) -> bool | None:
    """The outcome of a comparison of scalars, if their ranges settle it."""
    holds = _RELATIONS[name]
    if_less, if_equal, if_greater = holds(0, 1), holds(0, 0), holds(1, 0)
    if lhs is rhs:
        return if_equal
    (left_least, left_greatest), (right_least, right_greatest) = bounds(lhs), bounds(rhs)
    if name.startswith("u") and min(left_least, right_least) < 0:
        return None
    loop = loop_counted_by(lhs)
    is_counter_and_stop = loop is not None and loop.operands[1] is rhs
    if left_greatest < right_least or is_counter_and_stop:
        return if_less
    if left_least > right_greatest:
        return if_greater
    if left_greatest == right_least and if_less == if_equal:
        return if_equal
    if left_least == right_greatest and if_greater == if_equal:
        return if_equal
    return None
