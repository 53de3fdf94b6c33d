"""The `ad-view-arrays` pass."""

from dataclasses import dataclass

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
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.scopes import defining_block
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import replace
from silad.passes.simplify.dead_code import remove_dead_code

_SIZES: dict[Attribute, int] = {f32: 4, f64: 8, i32: 4, i64: 8}
_MOST_OBJECTS = 32
"""In one nest: they are compared in pairs."""


def _cell(op: Operation) -> tuple[SSAValue, SSAValue, Attribute, int] | None:
    """The object, offset, type and size of an access to a number."""
    if type(op) is not rt.LoadOp and type(op) is not rt.StoreOp:
        return None
    type_ = (op.result if type(op) is rt.LoadOp else op.operands[0]).type
    if (size := _SIZES.get(type_)) is not None:
        return op.object, op.offset, type_, size
    return None


def _is_multiple(offset: SSAValue, size: int, depth: int = 4) -> bool:
    op = offset.owner
    if type(op) is arith.AddiOp and depth:
        return all(_is_multiple(term, size, depth - 1) for term in op.operands)
    factor = integer(op.rhs if type(op) is arith.MuliOp else offset)
    return factor is not None and factor % size == 0


def _quotient(offset: SSAValue, size: int, emit: Emitter) -> SSAValue:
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
    cells = {op: cell for op in ops if (cell := _cell(op)) is not None}
    objects = list(dict.fromkeys(cell[0] for cell in cells.values()))
    if not 0 < len(objects) <= _MOST_OBJECTS:
        return False
    if not all(_is_multiple(offset, size) for _, offset, _, size in cells.values()):
        return False
    group, inside = _groups(objects, aliases), {op.parent for op in ops}
    views: dict[tuple[SSAValue, Attribute], SSAValue] = {}
    for op, (object, offset, type_, size) in cells.items():
        if (object, type_) not in views:
            emit, owner = Emitter.before(nest), object.owner
            if defining_block(object) in inside:
                emit = (
                    Emitter.after(owner) if isinstance(owner, Operation) else emit.at_start(owner)
                )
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
            blocks = (block for region in op.regions for block in region.blocks)
            pending += (inner for block in blocks for inner in block.ops if inner.regions)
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
    program.for_each(lambda function, _: facts.setdefault(function, program.aliases(function)))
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
