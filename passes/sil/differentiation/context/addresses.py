"""Which addresses an instruction writes, and whose memory they are in."""

from xdsl.ir import BlockArgument, Operation, SSAValue

from sil_dialect.ops import aggregates, allocations, calls, casts, control, memory, weak
from sil_dialect.ops.existentials import ProjectExistentialBoxOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import AddressType, BoxType

_WRITES_DESTINATION = (
    casts.AddressCast,
    memory.Copying,
    weak.StoreUnownedOp,
    weak.StoreWeakOp,
    memory.Storing,
    memory.TupleAddrConstructorOp,
)
_FILLED_BY_CALLEE = ("out", "pack_out", "error_indirect")
ALLOCATE_ARRAY = "$ss27_allocateUninitializedArrayySayxG_BptBwlF"


def written_by(op: Operation) -> list[SSAValue]:
    """The addresses that an op may write. A closure counts as writing its `inout` captures."""
    if isinstance(op, _WRITES_DESTINATION):
        return [op.destination]
    if isinstance(op, calls.CallInstruction):
        slots = zip(op.arguments, op.passed_slots(op.callee_type))
        return [
            value for value, slot in slots if slot.is_inout or slot.convention in _FILLED_BY_CALLEE
        ]
    if isinstance(op, control.YieldOp) and isinstance(function := op.parent_op(), FuncOp):
        return [v for v, slot in zip(op.values, function.function_type.yields) if slot.is_inout]
    return []


def written_at_once_by(op: Operation) -> list[SSAValue]:
    """Without what a closure writes only once it is called."""
    return [] if isinstance(op, calls.PartialApplyOp) else written_by(op)


def writers_of(address: SSAValue) -> list[Operation]:
    """The ops that may write at an address, or to a part of what is there."""
    addresses, writers = [address], list[Operation]()
    for part in addresses:
        for user in (use.operation for use in part.uses):
            if part in written_by(user) or isinstance(user, casts.AddressToPointerOp):
                writers.append(user)
            addresses += [result for result in user.results if isinstance(result.type, AddressType)]
    return writers


def is_only_stored_to(op: aggregates.RefElementAddrOp) -> bool:
    """Whether the property is replaced as a whole, and not read."""
    addresses: list[SSAValue] = [op.result]
    for address in addresses:
        for user in (use.operation for use in address.uses):
            if isinstance(user, memory.BeginAccessOp):
                addresses.append(user.results[0])
            elif isinstance(user, memory.Storing | memory.Copying):
                if user.source is address:
                    return False
            elif isinstance(user, calls.ApplyOp):
                if address not in user.arguments[: len(user.callee_type.indirect_results)]:
                    return False
            elif not isinstance(user, memory.EndAccessOp | memory.DestroyAddrOp):
                return False
    return True


def root_of(address: SSAValue) -> SSAValue:
    """Where an address comes from: a slot, an argument, an object, a pointer..."""
    while isinstance(op := address.owner, Operation) and op.operands:
        if isinstance(op, calls.BeginApplyOp):
            if not (inouts := written_by(op)):
                break
            address = inouts[-1]
        elif isinstance(op, memory.StoreBorrowOp):
            address = op.destination
        elif isinstance(op.operands[0].type, AddressType | BoxType) and not isinstance(
            op, memory.LoadOp | memory.LoadBorrowOp
        ):
            address = op.operands[0]
        else:
            break
    return address


def array_literal_of(root: SSAValue) -> calls.ApplyOp | None:
    """The allocation of the array literal whose elements are at this address."""
    if not isinstance(root.owner, casts.PointerToAddressOp | aggregates.RefTailAddrOp):
        return None
    while isinstance(op := root.owner, Operation) and op.operands:
        if isinstance(op, calls.ApplyOp):
            return op if called_symbol(op) == ALLOCATE_ARRAY else None
        root = op.operands[0]
    return None


def is_shared(root: SSAValue) -> bool:
    """Whether the memory outlives the function other than as one of its results."""
    if isinstance(root, BlockArgument):
        return isinstance(root.type, BoxType)
    local = allocations.AllocStackOp | allocations.AllocBoxOp | ProjectExistentialBoxOp
    return not isinstance(root.owner, local) and not array_literal_of(root)


def is_field_of_self(root: SSAValue) -> bool:
    """Of an initializer's `self`, which is its result."""
    if not isinstance(root.owner, aggregates.RefElementAddrOp):
        return False
    while (
        isinstance(op := root.owner, Operation)
        and op.operands
        and not isinstance(op, allocations.AllocBoxOp)
    ):
        root = op.operands[0]
        if isinstance(root.owner, aggregates.RefElementAddrOp | calls.CallInstruction):
            return False
    if isinstance(root, BlockArgument):
        return root is root.block.args[-1]
    return isinstance(root.owner, allocations.AllocBoxOp)
