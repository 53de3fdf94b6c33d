"""Makes an array that a loop writes unique once, before the loop, rather than at each write."""

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.support.channels import channels
from ad_dialect.support.emit import Emitter
from passes.simplify.editing import CONSTANTS, STRUCTURED, erase, nested_ops
from passes.simplify.effects import LOADS, STORES, copied_on_write, stored_value

_LOOKING = frozenset[type[Operation]]({rt.CopyOp, rt.SizeOp, rt.ShadowOp, *LOADS})


class _Versions:
    """The values that stand for one carried array, if nothing in the loop can share it."""

    def __init__(self, loop: Operation, argument: SSAValue):
        self.loop = loop
        self.values = {argument: None}
        self.copies: dict[Operation, None] = {}
        self._inputs: list[SSAValue] = []
        pending = [argument]
        self.is_private = False
        while pending:
            value = pending.pop()
            for use in value.uses if value.owner is not loop else ():
                if (following := self._follow(use.operation, use.index, value)) is None:
                    return
                pending += (other for other in following if other not in self.values)
                self.values.update(dict.fromkeys(following))
        self.is_private = all(value in self.values for value in self._inputs)

    def _follow(self, user: Operation, index: int, value: SSAValue) -> list[SSAValue] | None:
        parent = user.parent_op()
        while parent is not None and parent is not self.loop:
            if copied_on_write(parent) is value:
                self.copies[parent] = None
                return list(parent.results)
            parent = parent.parent_op()
        if type(user) in _LOOKING or (type(user) in STORES and stored_value(user) is not value):
            return []
        owner = user.parent_op() if type(user) in (scf.YieldOp, scf.ConditionOp) else user
        if owner is None or type(owner) not in STRUCTURED:
            return None
        for channel in channels(owner):
            for source, first in channel.sources:
                if source is user:
                    inputs, outputs = list(channel.columns())[index - first]
                    # The loop's own initial value is the one input that comes from elsewhere.
                    enters = owner is self.loop and channel.sources[0][0] is owner
                    self._inputs += inputs[1:] if enters else inputs
                    return list(outputs)
        return None


def hoist_uniqueness(loop: Operation) -> bool:
    """Tells whether any copy was moved."""
    changed = False
    entering = channels(loop)[0]
    body, first_argument = entering.targets[0]
    assert isinstance(body, Block)
    for index, argument in enumerate(body.args[first_argument:], entering.sources[0][1]):
        if not isinstance(argument.type, rt.RefType):
            continue
        versions = _Versions(loop, argument)
        carried = [value for value in versions.values if value.owner is body]
        returns = entering.sources[1][0].operands[argument.index - first_argument]
        if versions.is_private and len(carried) == 1 and returns in versions.values:
            copy = next((op for op in versions.copies if _is_self_contained(op)), None)
            if copy is not None:
                _copy_before(loop, index, copy, versions)
                changed = True
    return changed


def _is_self_contained(copy: Operation) -> bool:
    """Whether a copy needs only the array, and constants."""
    shared = copied_on_write(copy)
    for op in nested_ops(copy.regions):
        for value in op.operands:
            owner = value.owner
            if value is not shared and type(owner) not in CONSTANTS and not copy.is_ancestor(owner):
                return False
    return True


def _copy_before(loop: Operation, index: int, model: Operation, versions: _Versions) -> None:
    test, shared = model.operands[0].owner, copied_on_write(model)
    assert isinstance(test, Operation)
    assert shared is not None
    emit, mapping = Emitter.before(loop), {shared: loop.operands[index]}
    for op in nested_ops(model.regions):
        for constant in (value.owner for value in op.operands if value not in mapping):
            if type(constant) in CONSTANTS and not model.is_ancestor(constant):
                assert isinstance(constant, Operation)
                emit.insert(constant.clone(mapping))
    emit.insert(test.clone(mapping))
    loop.operands[index] = unique = emit.value(model.clone(mapping))
    for value in versions.values:
        value.replace_all_uses_with(unique)
    for copy in versions.copies:
        erase(copy)
