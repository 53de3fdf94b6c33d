"""
Where the shadow of an object comes from, and how long it lasts.

In forward mode it lasts as long as its object. In reverse mode it lasts from the mirror of the
object's last use to the mirror of its allocation, and the forward sweep never sees it.
"""

from xdsl.dialects import func
from xdsl.ir import Block, SSAValue, Use

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import OpRule, ReferenceRule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.transpose import Transposer

_ON_THE_OBJECT_ALONE = (
    *(rt.LoadOp, rt.CopyOp, rt.ClearOp, rt.LengthOp, rt.SetLengthOp, rt.SizeOp),
    *(rt.RetainOp, rt.ReleaseOp, rt.IsUniqueOp, rt.SameOp),
)


def _is_function_entry(block: Block) -> bool:
    return block.prev_block is None and isinstance(block.parent_op(), func.FuncOp)


def _has_shadows_in_mirrors(lin: Linearizer) -> bool:
    """An inner derivative may part an object from its shadow, so what is over one looks at once."""
    return lin.reverse and not lin.activity.facts.has_inner_derivative


def _look_up_in_mirror(reference: SSAValue, lin: Linearizer) -> SSAValue:
    lookup = rt.ShadowOp(lin.shadow_tape, reference)

    def define(tr: Transposer) -> None:
        if tr.insert_before_uses(lookup):
            tr.revisits(reference)

    lin.in_reverse(define)
    return lookup.result


def _look_up_now(reference: SSAValue, lin: Linearizer) -> SSAValue:
    """Once, where the object is certainly alive; otherwise at each access."""
    owner, lookup = reference.owner, rt.ShadowOp(lin.shadow_tape, reference, tied=not lin.reverse)
    if isinstance(owner, rt.AllocOp | rt.GlobalOp):
        Emitter.after(owner).insert(lookup)
    elif isinstance(owner, Block) and _is_function_entry(owner):
        lin.after_tape().insert(lookup)
    else:
        return lin.primal.value(lookup)
    lin.added.append(lookup)
    lin.shadows[reference] = lookup.result
    return lookup.result


class Object(ReferenceRule):
    has_companion = False

    def look_up_shadow(self, reference: SSAValue, lin: Linearizer) -> SSAValue:
        if (known := lin.shadows.get(reference)) is not None:
            return known
        if _has_shadows_in_mirrors(lin):
            return _look_up_in_mirror(reference, lin)
        return _look_up_now(reference, lin)


def _has_one_name(op: rt.AllocOp) -> bool:
    """Whether all that touches the object names this result, and lies in the op's block."""

    def stays(use: Use) -> bool:
        user = use.operation
        is_base = type(user) is rt.StoreOp and user.value is not op.result
        if not (is_base or isinstance(user, _ON_THE_OBJECT_ALONE)):
            return False
        return op.parent is not None and op.parent.is_ancestor(user)

    return all(map(stays, op.result.uses))


class Allocate(OpRule[rt.AllocOp]):
    def describe(self, op: rt.AllocOp, facts: Facts) -> None:
        facts.allocates(op.result)

    def linearize(self, op: rt.AllocOp, lin: Linearizer) -> None:
        if not _has_shadows_in_mirrors(lin):
            return
        if _has_one_name(op):
            # Nothing will look this shadow up, so it needs no trace of the object.
            shadow = rt.AllocOp(op.size)
            lin.set_tangent(op.result, shadow.result)
            lin.in_reverse(lambda tr: _end_own_shadow(op, shadow, tr))
        else:
            lin.in_reverse(lambda tr: _end_looked_up_shadow(op, tr))


def _end_own_shadow(op: rt.AllocOp, shadow: rt.AllocOp, tr: Transposer) -> None:
    if tr.insert_before_uses(shadow):
        Emitter.after(shadow).insert(rt.ClearOp(shadow.result))
        tr.emit.insert(rt.ReleaseOp(shadow.result))
    if tr.lin.activity.facts.memory(op.result) in tr.reread:
        _unpin(op.result, tr)


def _end_looked_up_shadow(op: rt.AllocOp, tr: Transposer) -> None:
    tr.revisits(op.result)
    tr.emit.insert(rt.DropShadowOp(tr.lin.shadow_tape, op.result))
    tr.drops_shadows = True
    _unpin(op.result, tr)


def _unpin(object: SSAValue, tr: Transposer) -> None:
    if tr.overwrites.one_shot:
        tr.emit.insert(rt.UnpinOp(tr.lin.tape, object))
