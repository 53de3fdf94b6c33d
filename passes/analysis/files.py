"""Which reads of a file may find what the program itself has written."""

from functools import cache
from itertools import product
from pathlib import PurePosixPath

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from silad.passes.analysis.influence import At, Influence, Run
from silad.passes.analysis.order import Order


def _calls_to(run: Run, op: Operation) -> list[tuple[Run, Operation]]:
    """From the outermost call to the op itself."""
    calls = [outer.call for outer in run.chain() if outer.call is not None]
    outer = [(call.run, call.item) for call in calls if isinstance(call.item, Operation)]
    return [*reversed(outer), (run, op)]


class _Files:
    def __init__(self, influence: Influence):
        self._influence = influence
        self._order = cache(Order)
        self._opened: dict[At, list[tuple[Run, rt.SystemOp]]] = {}
        """For each use of a descriptor, where it may have been opened."""
        self._given = set(influence.made_from(influence.inputs))
        for run, op in self.uses_of(rt.Service.OPEN):
            for node in influence.made_from([At(run, op.outputs[0])]):
                if isinstance(node, At):
                    self._opened.setdefault(node, []).append((run, op))

    def uses_of(self, service: rt.Service) -> list[tuple[Run, rt.SystemOp]]:
        found = ((run, op) for run, op in self._influence.ops if isinstance(op, rt.SystemOp))
        return [(run, op) for run, op in found if op.service.data is service]

    def names(self, run: Run, descriptor: SSAValue) -> set[str] | None:
        """The last parts of the paths that it may stand for, if those are all literals."""
        if At(run, descriptor) in self._given:
            return None
        names: set[str] = set()
        objects = self._influence.objects
        for opener, op in self._opened.get(At(run, descriptor), ()):
            for path in objects[At(opener, op.inputs[0])]:
                literal = path.item if isinstance(path, At) else None
                if not isinstance(literal, rt.StringOp) or not isinstance(literal.text, StringAttr):
                    return None
                names.add(PurePosixPath(literal.text.data).name.casefold())
        return names

    def may_precede(self, first: tuple[Run, Operation], second: tuple[Run, Operation]) -> bool:
        for (run, earlier), (_, later) in zip(_calls_to(*first), _calls_to(*second)):
            if run.is_shared or self._order(run.region.parent).after(earlier)(later):
                return True
            if earlier is not later:
                break
        return any(run.is_shared for run in (*first[0].chain(), *second[0].chain()))


def connect_files(influence: Influence) -> None:
    """A read finds each write that may come before it, unless their files have other names."""
    files = _Files(influence)
    writes, reads = (
        [(use, files.names(use[0], use[1].inputs[0])) for use in files.uses_of(service)]
        for service in (rt.Service.WRITE, rt.Service.READ)
    )
    for (write, written), (read, found) in product(writes, reads):
        # A standard stream has no name.
        if written == set() or found == set():
            continue
        may_be_same = written is None or found is None or written & found
        if may_be_same and files.may_precede(write, read):
            influence.connect(At(*write), At(*read))
