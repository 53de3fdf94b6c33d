"""The type of an `undef` that stands where SIL writes no type."""

from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from sil_dialect.ops import aggregates, calls, control, memory, weak
from sil_dialect.types import INT1, NominalType, SwiftType, TupleType
from sil_dialect.types.values import pointee, type_of
from sil_dialect.typesystem.context import TypeContext

UNTYPED = NominalType("")
"""The type of an `undef` until its user tells."""


def implied_type(user: Operation, index: int, types: TypeContext) -> SwiftType:
    """What the rest of an instruction says of the type of an operand."""
    match user:
        case calls.CallInstruction() if index:
            slots = user.passed_slots(user.instantiated_type(types))
            if index > len(slots):
                raise VerifyException(f"expected {len(slots)} arguments, not {len(user.arguments)}")
            return slots[index - 1].value_type
        case memory.Storing() | memory.StoreBorrowOp() if index == 0:
            return pointee(user.destination)
        case weak.StoreWeakOp() | weak.StoreUnownedOp() if index == 0:
            return weak.referent(pointee(user.destination))
        case memory.Copying() if index == 0:
            return type_of(user.destination)
        case control.CondBrOp() if index == 0:
            return INT1
        case control.SwitchValueOp() if index:
            return type_of(user.operand)
        case aggregates.Selecting() if index:
            return type_of(user.result)
        case aggregates.TupleOp() if user.results:
            whole = user.result.type
            if isinstance(whole, TupleType) and index < len(whole.elements):
                return whole.elements[index]
        case _:
            pass
    raise VerifyException("'undef' needs a type here")
