"""The `ad-view-arrays` pass."""

from dataclasses import dataclass
from itertools import combinations

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from ad_dialect.lanes import ElementsOp
from silad.passes.analysis.aliasing import Aliases
from silad.passes.analysis.nesting import child_ops, nested_ops
from silad.passes.analysis.scopes import defining_block
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.simplify.cell_offsets import NumberAccess, access_buffer_instead
from silad.passes.simplify.dead_code import remove_dead_code

_MOST_OBJECTS = 32
"""In one nest: they are compared in pairs."""


def _groups(
    nest: Operation, objects: list[SSAValue], written: set[SSAValue], aliases: Aliases
) -> dict[SSAValue, int]:
    """Numbers that differ only for objects that are never the same, or are both only read."""
    group = {object: index for index, object in enumerate(objects)}
    named = [object for object in objects if not aliases.has_no_other_name(object, nest)]
    for pair in combinations(named, 2):
        new, old = (group[object] for object in pair)
        if old != new and not written.isdisjoint(pair) and aliases.may_be_same(*pair):
            group = {object: new if n == old else n for object, n in group.items()}
    return group


def _rewrite(nest: Operation, aliases: Aliases) -> bool:
    """All accesses or none, since a view and a load of the same cell would look unrelated."""
    ops = nested_ops(nest.regions)
    cells = {op: cell for op in ops if (cell := NumberAccess.of(op)) is not None}
    objects = list(dict.fromkeys(cell.object for cell in cells.values()))
    if not 0 < len(objects) <= _MOST_OBJECTS:
        return False
    if not all(cell.is_aligned for cell in cells.values()):
        return False
    written = {cell.object for op, cell in cells.items() if not op.results}
    group, inside = _groups(nest, objects, written, aliases), {op.parent for op in ops}
    views: dict[tuple[SSAValue, Attribute], SSAValue] = {}
    for op, cell in cells.items():
        object, _, type_ = cell
        if (object, type_) not in views:
            owner = object.owner
            if defining_block(object) not in inside:
                emit = Emitter.before(nest)
            elif isinstance(owner, Operation):
                emit = Emitter.after(owner)
            else:
                emit = Emitter.before(nest).at_start(owner)
            views[object, type_] = emit.value(ElementsOp(object, type_, group[object]))
        access_buffer_instead(op, cell, views[object, type_])
    return True


def _only_holds_nests(loop: scf.ForOp) -> bool:
    """
    Whether it makes or frees objects around its inner loops. It then gets no lanes, and more is
    known of the objects of each inner loop than of them all.
    """
    kinds = set(map(type, nested_ops(loop.regions)))
    return scf.ForOp in kinds and not kinds.isdisjoint((rt.AllocOp, rt.ReleaseOp, rt.UnpinOp))


def _view_arrays_of(function: func.FuncOp, aliases: Aliases) -> bool:
    changed = False
    pending: list[Operation] = [function]
    while pending:
        op = pending.pop()
        if type(op) is scf.ForOp and not _only_holds_nests(op):
            changed |= _rewrite(op, aliases)
        else:
            pending += (inner for inner in child_ops(op) if inner.regions)
    return changed


def _may_store_shadow(function: func.FuncOp, aliases: Aliases) -> bool:
    for op in nested_ops(function.regions):
        if type(op) is rt.StoreOp and isinstance(op.value.type, rt.RefType):
            origins = aliases.origins(op.value)
            if origins is None or not all(
                aliases.is_new(origin) or type(origin.owner) is rt.LoadOp for origin in origins
            ):
                return True
    return False


def view_arrays(module: ModuleOp) -> None:
    if not any(type(op) in (rt.LoadOp, rt.StoreOp) for op in nested_ops(module.regions)):
        return
    program = ModuleSummary(module)
    facts: dict[func.FuncOp, Aliases] = {}
    program.for_each(lambda function, _: facts.setdefault(function, program.aliases()))
    holds_shadows = any(_may_store_shadow(*pair) for pair in facts.items())
    for function, aliases in facts.items():
        aliases.memory_holds_shadows = holds_shadows
        if _view_arrays_of(function, aliases):
            remove_dead_code(function, program)


@dataclass(frozen=True)
class ViewArraysPass(ModulePass):
    """
    Turns the `rt.load` and `rt.store` of numbers in loops into `memref` accesses of `ad.elements`
    views, which the loop passes can analyse. `ad-vectorize` does this first. Neither `ad-simplify`
    nor `differentiation` may follow, since they take buffers and objects to be apart.
    """

    name = "ad-view-arrays"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        view_arrays(op)
