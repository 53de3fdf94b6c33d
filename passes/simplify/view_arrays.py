"""The `ad-view-arrays` pass."""

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import ModuleOp, f32, f64, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import INDEX, Emitter
from ad_dialect.lanes import ElementsOp
from silad.passes.analysis.aliasing import Aliases
from silad.passes.analysis.constants import integer
from silad.passes.analysis.nesting import child_ops, nested_ops
from silad.passes.analysis.scopes import defining_block
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import replace
from silad.passes.simplify.dead_code import remove_dead_code

_SIZES: dict[Attribute, int] = {f32: 4, f64: 8, i32: 4, i64: 8}
_MOST_OBJECTS = 32
"""In one nest: they are compared in pairs."""
_DEEPEST_SUM = 4


class _NumberAccess(NamedTuple):
    object: SSAValue
    offset: SSAValue
    type: Attribute
    size: int


def _number_access(op: Operation) -> _NumberAccess | None:
    if type(op) is rt.LoadOp:
        element = op.result.type
    elif type(op) is rt.StoreOp:
        element = op.value.type
    else:
        return None
    if element not in _SIZES:
        return None
    return _NumberAccess(op.object, op.offset, element, _SIZES[element])


def _is_multiple(offset: SSAValue, size: int, depth: int = _DEEPEST_SUM) -> bool:
    """Whether an offset is a sum of constants and of products that `size` divides."""
    op = offset.owner
    if type(op) is arith.AddiOp and depth:
        return all(_is_multiple(term, size, depth - 1) for term in op.operands)
    factor = integer(op.rhs if type(op) is arith.MuliOp else offset)
    return factor is not None and factor % size == 0


def _quotient(offset: SSAValue, size: int, emit: Emitter) -> SSAValue:
    """`offset / size` as an index, for an offset that `_is_multiple` accepts."""
    op = offset.owner
    if type(op) is arith.AddiOp:
        return (emit(_quotient(op.lhs, size, emit)) + _quotient(op.rhs, size, emit)).value
    if type(op) is not arith.MuliOp:
        return emit.index((integer(offset) or 0) // size)
    index, factor = emit.index_cast(op.lhs, INDEX), (integer(op.rhs) or 0) // size
    return index if factor == 1 else (emit(index) * factor).value


def _groups(objects: list[SSAValue], aliases: Aliases) -> dict[SSAValue, int]:
    """Numbers that differ only for objects that are never the same."""
    group = {object: index for index, object in enumerate(objects)}
    for index, first in enumerate(objects):
        for second in objects[:index]:
            old, new = group[first], group[second]
            if old != new and aliases.may_be_same(first, second):
                group = {object: new if n == old else n for object, n in group.items()}
    return group


def _rewrite(nest: Operation, aliases: Aliases) -> bool:
    """All accesses or none, since a view and a load of the same cell would look unrelated."""
    ops = nested_ops(nest.regions)
    cells = {op: cell for op in ops if (cell := _number_access(op)) is not None}
    objects = list(dict.fromkeys(cell.object for cell in cells.values()))
    if not 0 < len(objects) <= _MOST_OBJECTS:
        return False
    if not all(_is_multiple(cell.offset, cell.size) for cell in cells.values()):
        return False
    group, inside = _groups(objects, aliases), {op.parent for op in ops}
    views: dict[tuple[SSAValue, Attribute], SSAValue] = {}
    for op, (object, offset, type_, size) in cells.items():
        if (object, type_) not in views:
            owner = object.owner
            if defining_block(object) not in inside:
                emit = Emitter.before(nest)
            elif isinstance(owner, Operation):
                emit = Emitter.after(owner)
            else:
                emit = Emitter.before(nest).at_start(owner)
            views[object, type_] = emit.value(ElementsOp(object, type_, group[object]))
        emit = Emitter.before(op)
        view, index = views[object, type_], _quotient(offset, size, emit)
        if op.results:
            replace(op, emit.insert(memref.LoadOp.get(view, [index])).results)
        else:
            replace(op, emit.insert(memref.StoreOp.get(op.operands[0], view, [index])).results)
    return True


def _view_arrays_of(function: func.FuncOp, aliases: Aliases) -> bool:
    changed = False
    pending: list[Operation] = [function]
    while pending:
        op = pending.pop()
        if type(op) is scf.ForOp:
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
