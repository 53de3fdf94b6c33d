"""An accessor that may be suspended at any of several `yield`s."""

from collections.abc import Sequence

from silad.lowering.swift_base.building.calls import Call, Suspension
from silad.lowering.swift_base.building.flow import Label, OpenBlock
from silad.lowering.swift_base.building.places import Place


def joined(call: Call, paths: Sequence[tuple[OpenBlock, Suspension]]) -> Suspension:
    """Lends variables of its own, and resumes on the path by which it came."""
    b, meeting = call.b, Label(["i32"])
    variables = [b.variable(item.type) for item in paths[0][1].yields]
    for number, (node, suspension) in enumerate(paths):
        b.resume(node)
        for variable, item in zip(variables, suspension.yields):
            value = item.load() if isinstance(item, Place) else item
            variable.store(value if call.access == "modify" else b.copy(value))
        b.jump(meeting, b.make(b.types.raw("i32"), number).atoms)
    taken = b.dynamic(b.enter(meeting)[0])

    def resume(aborted: bool) -> None:
        end = Label()
        for number, (_, suspension) in enumerate(paths):
            is_last = number == len(paths) - 1
            chosen, other = b.fork(b.boolean(True) if is_last else b.equals(taken, number))
            b.resume(chosen)
            for variable, item in zip(variables, suspension.yields):
                if call.access == "modify" and isinstance(item, Place):
                    item.store(variable.load())
                else:
                    variable.destroy()
            suspension.resume(aborted)
            b.jump(end)
            b.resume(other)
        b.enter(end)

    return Suspension(variables, resume)
