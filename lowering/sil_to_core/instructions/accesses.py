"""`begin_access` and `end_access`, of the variables that a static check cannot vouch for."""

from xdsl.ir import SSAValue

from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops import aggregates, allocations, calls, memory
from sil_dialect.ownership.storage import accessed_parts, aliased_arguments, called_symbol, unmarked
from silad.lowering.sil_to_core.walk.frame import Frame, Meaning, lowers
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.checks.exclusivity import Claim, property_claim
from silad.lowering.swift_base.source.bodies import is_local_box
from silad.lowering.swift_base.source.constants import global_at


def _is_in_shared_box(frame: Frame, address: SSAValue) -> bool:
    """Whether it is a variable that an escaping closure may have captured."""
    address = unmarked(address)
    if not isinstance(op := address.owner, allocations.ProjectBoxOp):
        return address in frame.b.program.boxed_captures
    box = unmarked(op.operand)
    return not (isinstance(box.owner, allocations.AllocBoxOp) and is_local_box(box))


def note_captures(frame: Frame, op: calls.CallInstruction) -> None:
    """A closure that does not escape sees only the address of a variable, boxed or not."""
    program = frame.b.program
    for address, index in aliased_arguments(op):
        callee = program.source.functions.get(called_symbol(op) or "")
        if callee and (entry := callee.body.first_block) and _is_in_shared_box(frame, address):
            program.boxed_captures.add(entry.args[index])


def _claimed(frame: Frame, op: memory.BeginAccessOp) -> tuple[SSAValue, Claim] | None:
    address, modifies = unmarked(op.operand), "read" not in op.flags
    place = frame.place(address)
    if isinstance(element := address.owner, aggregates.RefElementAddrOp):
        claim = property_claim(element.field.identifier, place.type, modifies)
        return frame.value(element.operand).ssa, claim
    if not isinstance(place, Memory):
        return None
    if symbol := global_at(address, frame.b.program.source):
        return place.object, Claim(
            f"'{readable_name(symbol)}'", place.type, modifies, is_global=True
        )
    if _is_in_shared_box(frame, address):
        # Until its box escapes, Swift lets separate parts of a variable be changed at once.
        return place.object, Claim("a captured variable", place.type, modifies, accessed_parts(op))
    return None


@lowers(memory.BeginAccessOp)
def begin_access(frame: Frame, op: memory.BeginAccessOp) -> Meaning:
    is_checked = "dynamic" in op.flags or "unknown" in op.flags
    if is_checked and (claimed := _claimed(frame, op)):
        frame.accesses[op.result] = frame.b.program.accesses.begin(frame.b, *claimed)
    return frame.meanings[op.operand]


@lowers(memory.EndAccessOp)
def end_access(frame: Frame, op: memory.EndAccessOp) -> None:
    if access := frame.accesses.get(op.operand):
        access.end(frame.b)
