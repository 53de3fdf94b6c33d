"""
Destruction that a program can observe, through a `deinit` or a weak reference.

A destructor may only release, and derivatives cannot see into one. So in such a program each
release that may be the last is preceded by a call that takes the object apart, if it is unique.
"""

from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from sil_dialect.types import BoxType
from silad.lowering.abi.shapes import REF
from silad.lowering.sil_to_core.walk.methods import call_member
from silad.lowering.swift_base.building.builder import PAYLOAD, ValueBuilder
from silad.lowering.swift_base.building.calls import Argument, Call
from silad.lowering.swift_base.building.dispatch import Body, dispatch, with_static
from silad.lowering.swift_base.building.instances import target_of, weak_cell_of
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.boundary import is_array
from silad.lowering.swift_base.model.leaves import pack
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.values import Static, Template, Value
from silad.lowering.swift_library.basics.buffers import element, length


def _may_hold_instance(type: Type, seen: set[Type]) -> bool:
    if type in seen:
        return False
    seen.add(type)
    if is_array(type) or isinstance(type.swift, BoxType):
        return any(_may_hold_instance(part, seen) for part in type.arguments[0].leaf_types)
    return type.is_tagged or type.kind is TypeKind.FUNCTION


def finalize(b: ValueBuilder, object: SSAValue, type: Type) -> None:
    """Precedes a release. It is one call, so the current block stays the same."""
    if _may_hold_instance(type, set()):
        c = Context.outside_calls(b)
        c.helper(_finalize, Value(type, (object,)), result=b.types.void)


def _finalize(c: Context, value: Value) -> None:
    b, type = c.b, value.type
    with c.when(c(rt.SameOp(value.ssa, b.null))):
        c.returns()
    with c.unless(c(rt.IsUniqueOp(value.ssa))):
        c.returns()
    if is_array(type):
        for index in c.count(0, length(c, value)):
            element(c, value, index).destroy()
    elif isinstance(type.swift, BoxType):
        Memory(b, type.arguments[0], value.ssa).destroy()
    elif type.kind is TypeKind.FUNCTION:
        c.emit(lambda call: _finalize_closure(call, value), [value], c.result)
    else:
        tag, tags = b.tag_of(value.ssa), b.program.dynamic_types
        object = Value(b.types.raw(REF), value.atoms)
        c.emit(lambda call: dispatch(call, _finalize, tag, tags, _contents), [object], c.result)


def _contents(type: Type) -> Body:
    def destroy(c: Context, object: Value) -> None:
        b = c.b
        if type.kind is not TypeKind.CLASS:
            return Memory(b, type, object.ssa, PAYLOAD).destroy()
        target_of(b, weak_cell_of(b, object.ssa)).write(0, b.null)
        source, instance = b.program.source, object.as_type(type)
        if type.has_value_deinit:
            # It takes its argument, destroys the fields and gives up no count.
            call = Call(b, [Argument(instance, owned=True)], b.types.void)
            call_member(call, source.values_with_deinit[type.name], type, ())
        elif type.is_own and (source.is_canonical or source.has_only_deallocator(type.name)):
            # The optimizer may keep only the one that also frees, which gives up a count.
            call = Call(b, [Argument(b.copy(instance), owned=True)], b.types.void)
            call_member(call, source.deallocator_symbol(type.name), type, ())
        else:
            # The deinitializer returns its argument, with no count of its own.
            call = Call(b, [Argument(instance)], object.type)
            call_member(call, source.deinit_symbol(type.name), type, ())
        call.merged()

    return lambda call: Context(call).run(destroy)


def _finalize_closure(call: Call, closure: Value) -> None:
    def destroy(inner: Call, static: Static) -> None:
        b, object = inner.b, inner.arguments[0].value.ssa
        captures = Value(closure.type, (static,))
        leaves = Template.of(captures, []).leaves
        Memory(b, b.types.raw(*leaves), object, 0, pack(leaves, PAYLOAD)[0]).forget()
        b.destroy(captures)
        inner.finish(())

    with_static(call, closure, _finalize_closure, lambda _: True, destroy)
