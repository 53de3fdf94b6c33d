"""`as?` and `as!`, also of a collection to one of another element type."""

from __future__ import annotations

from xdsl.ir import SSAValue

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.dispatch import Body, dispatch, with_static
from silad.lowering.swift_base.building.existentials import box, is_instance, type_tag, unbox
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.opening import open_existential
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Static, Value
from silad.lowering.swift_library.basics.buffers import element, length, tabulate
from silad.lowering.swift_library.hashed.hashing import empty_table

_CAST_BY_ELEMENTS = ("Array", "Set", "Dictionary")
KEY_PATHS = (
    "AnyKeyPath",
    "PartialKeyPath",
    "KeyPath",
    "WritableKeyPath",
    "ReferenceWritableKeyPath",
)


def is_key_path(type: Type) -> bool:
    return type.name in KEY_PATHS and not type.is_users


def _cast_key_path(call: Call, path: Static) -> None:
    b, target = call.b, call.result.arguments[0]
    if target.swift in b.types.context.ancestors(path.type.swift):
        return call.finish(b.case(call.result, "some", b.copy(Value(target, (path,)))).atoms)
    # Appending may give a more capable key path than the types of its two parts tell.
    if path.type.arguments == target.arguments and any(is_key_path(x.type) for x in path.parts):
        raise Unsupported(f"a cast of an appended key path to '{target}' is not supported")
    call.finish(b.case(call.result, "none").atoms)


def _may_convert(source: Type, target: Type) -> bool:
    """Whether a cast may succeed by changing the parts of a tuple, collection or metatype."""
    if source.is_users or is_instance(source, target):
        return False
    if is_key_path(source) and is_key_path(target):
        return True
    if source.kind is target.kind is TypeKind.METATYPE:
        inner, wanted = source.arguments[0], target.arguments[0]
        return is_instance(inner, wanted) or is_instance(wanted, inner)
    is_alike = (source.is_tuple and target.is_tuple) or (
        source.name != "" and source.name == target.name
    )
    if not is_alike or len(source.arguments) != len(target.arguments):
        return False
    return all(
        x is y
        or x.is_tagged
        or y.is_tagged
        or (x.name == "Optional") != (y.name == "Optional")
        or _may_convert(x, y)
        for x, y in zip(source.arguments, target.arguments)
    )


def _has_type(c: Context, tag: SSAValue, target: Type) -> Value:
    def answer(truth: bool) -> Body:
        return lambda call: call.finish([call.b.boolean(truth)])

    def case(type: Type) -> Body | None:
        if type.name == "Optional" and is_instance(type.arguments[0], target):
            if not is_instance(type, target):
                raise Unsupported(
                    f"a cast from an existential that holds '{type}' is not supported"
                )
        if _may_convert(type, target):
            raise Unsupported(f"a cast from '{type}' to '{target}' is not supported")
        return answer(True) if is_instance(type, target) else None

    tags = c.b.program.dynamic_types
    return c.emit(
        lambda call: dispatch(call, ("is", target), tag, tags, case, answer(False)),
        [],
        c.types.bool,
    )


def cast_value(c: Context, value: Value, target: Type) -> Value:
    """`value as? target`."""
    return c.emit(lambda call: Context(call).run(cast), [value], target.optional)


def cast(c: Context, value: Value) -> None:
    """The emitter of `value as? T`."""
    b, source, target = c.b, value.type, c.result.arguments[0]
    converted = None
    if source is not target:
        # Foundation's classes take values of other types: every error is an `NSError`.
        target.require_known()
    if source is target:
        converted = value
    elif source.name == "Optional":
        with c.when(c.is_case(value, "some")):
            cast(c, value["some"])
        if target.name == "Optional":
            converted = b.case(target, "none")
        elif is_instance(source, target):
            converted = c.own(box(b, b.copy(value), target))
    elif target.name == "Optional":
        inner = cast_value(c, value, target.arguments[0])
        with c.when(c.is_case(inner, "some")):
            c.returns(b.case(c.result, "some", inner))
    elif source.kind is TypeKind.METATYPE and target.kind is TypeKind.METATYPE:
        tag = value.ssa if source.leaves else type_tag(b, source.arguments[0])
        with c.when(_has_type(c, tag, target.arguments[0])):
            c.returns(b.case(c.result, "some", [tag] * len(target.leaves)))
    elif is_key_path(source) and is_key_path(target):

        def by_class(call: Call) -> None:
            with_static(call, value, _cast_key_path, lambda x: is_key_path(x.type), _cast_key_path)

        return c.returns(c.emit(by_class, [], c.result))
    elif target.opened or _may_convert(source, target):
        raise Unsupported(f"a cast from '{source}' to '{target}' is not supported")
    elif source.is_tagged:
        with c.when(_has_type(c, b.tag_of(value.ssa), target)):
            c.returns(b.case(c.result, "some", unbox(b, value, target)))
    elif is_instance(source, target):
        converted = c.own(box(b, b.copy(value), target)) if target.is_tagged else value
    if converted is None and target.name in _CAST_BY_ELEMENTS and not target.is_users:
        if source.is_tagged:
            return c.returns(open_existential(c, value, _cast_by_elements, result=c.result))
        return c.returns(_cast_by_elements(c, value))
    c.returns(b.case(c.result, "some", converted) if converted else b.case(c.result, "none"))


@function("_arrayForceCast(_:)")
def forced(c: Context, array: Value) -> Value:
    def converted(index: Expr) -> Value:
        result = cast_value(c, element(c, array, index).load(), c.result.arguments[0])
        c.b.check(c.is_case(result, "some"), f"Could not cast '{array.type}' to '{c.result}'")
        return result["some"]

    return tabulate(c, c.result, length(c, array), converted)


def _converted_or_return(c: Context, array: Value, type: Type) -> Value:
    """If an element cannot be cast, the call gives nil."""

    def converted(index: Expr) -> Value:
        result = cast_value(c, element(c, array, index).load(), type.arguments[0])
        with c.unless(c.is_case(result, "some")):
            c.returns(c.b.case(c.result, "none"))
        return result["some"]

    return tabulate(c, type, length(c, array), converted)


@function("_arrayConditionalCast(_:)")
def conditional(c: Context, array: Value) -> Value:
    return c.b.case(c.result, "some", _converted_or_return(c, array, c.result.arguments[0]))


def _cast_by_elements(c: Context, value: Value) -> Value:
    """`value as? T` for another collection type, which succeeds if no element stands in the way."""
    source, target = value.type, c.result.arguments[0]
    if source.is_users or source.name != target.name:
        return c.b.case(c.result, "none")
    if source.name == "Array":
        return conditional(c, value)
    key, wanted = source.arguments[0], target.arguments[0]
    if key is wanted:
        values = _converted_or_return(c, value["values"], target.field("values").type)
        parts = [values if field.name == "values" else value[field.name] for field in target.fields]
        return c.b.case(c.result, "some", parts)
    with c.when(length(c, value["keys"]).eq(0)):
        c.returns(c.b.case(c.result, "some", empty_table(c, target).load()))
    _converted_or_return(c, value["keys"], target.field("keys").type)
    c.b.trap(f"A cast that changes the keys of '{source}' is not supported")
    return c.b.case(c.result, "none")
