"""Counted objects, checks and output."""

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr, i1, i64
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import compile_error
from ad_dialect.lanes import ElementsOp
from silad.lowering.abi.records import Object, State, Status
from silad.lowering.llvm.conversion.views import Descriptor, cell_class
from silad.lowering.llvm.conversion.walk import Conversion, lowers, trap_message
from silad.lowering.llvm.emit.routine import Routine
from silad.lowering.llvm.emit.types import is_integer, ptr, size_of
from silad.lowering.llvm.runtime import holds, objects, shadows, system, tapes, text, traps

_CALLS: dict[type[Operation], Routine] = {
    rt.RetainOp: objects.retain,
    rt.ReleaseOp: objects.release,
    rt.DropShadowOp: shadows.drop,
    rt.HoldOp: holds.hold_all,
    rt.HoldLivingOp: holds.hold_living,
    rt.UnpinOp: holds.unpin,
}
_SERVICES = {
    rt.Service.CLOCK: system.clock,
    rt.Service.SLEEP: system.sleep,
    rt.Service.RANDOM: system.random,
    rt.Service.OPEN: system.open_file,
    rt.Service.READ: system.read,
    rt.Service.WRITE: system.write,
    rt.Service.SEEK_TO_END: system.seek_to_end,
    rt.Service.CLOSE: system.close,
    rt.Service.READ_LINE: system.read_line,
    rt.Service.FIND: system.find,
    rt.Service.REMOVE: system.remove,
    rt.Service.MAKE_DIRECTORY: system.make_directory,
    rt.Service.WORKING_DIRECTORY: system.working_directory,
    rt.Service.ENVIRONMENT: system.environment,
    rt.Service.ARGUMENTS: system.arguments,
}
_STANDARD_OUTPUT = 1


@lowers(*_CALLS)
def runtime_call(c: Conversion, op: Operation) -> list[SSAValue]:
    return list(_CALLS[type(op)].run(c.b, *c.each(op.operands)).results)


@lowers(rt.SystemOp)
def system_call(c: Conversion, op: rt.SystemOp) -> list[SSAValue]:
    if op.service.data is not rt.Service.EXIT:
        return list(_SERVICES[op.service.data].run(c.b, *c.each(op.inputs)).results)
    message = trap_message(op, "the program exited with status")
    status = text.format_integer(c.b, c[op.inputs[0]], 0)
    traps.require(c.b, c.b.constant(0, i1), message, Status.EXIT, status)
    return []


@lowers(rt.PrintOp)
def print_(c: Conversion, op: rt.PrintOp) -> None:
    """Output that cannot be written is dropped, as Swift's `print` drops it."""
    system.write.run(c.b, _STANDARD_OUTPUT, c[op.object])


@lowers(rt.ParseOp)
def parse(c: Conversion, op: rt.ParseOp) -> list[SSAValue]:
    return text.parse_float(c.b, c[op.text], c.type(op.number.type))


@lowers(rt.NullOp)
def null(c: Conversion, op: rt.NullOp) -> SSAValue:
    return c.b.zero(ptr)


def _with_destructor(c: Conversion, object: SSAValue, destructor: SymbolRefAttr | None) -> SSAValue:
    if destructor is not None:
        function = c.functions.find(destructor.string_value(), c.op)
        prototype = c.functions.prototype(function, c.op)
        if prototype.inputs != (ptr, ptr) or prototype.result is not None:
            raise compile_error(c.op, "a destructor takes one reference and returns nothing")
        c.b.set(object, Object.DESTRUCTOR, c.b.symbol(prototype.name))
    return object


@lowers(rt.AllocOp)
def alloc(c: Conversion, op: rt.AllocOp) -> SSAValue:
    new = objects.new if op.apart is None else objects.new_apart
    return _with_destructor(c, new(c.b, c[op.size]), op.destructor)


@lowers(rt.ClearOp)
def clear(c: Conversion, op: rt.ClearOp) -> None:
    objects.clear(c.b, c[op.object])


@lowers(rt.GlobalOp)
def global_object(c: Conversion, op: rt.GlobalOp) -> SSAValue:
    def create() -> SSAValue:
        object = _with_destructor(c, objects.new(c.b, op.size.value.data), op.destructor)
        c.b.clear(c.b.get(object, Object.PAYLOAD), op.size.value.data)
        return object

    return objects.global_object(c.b, f"object {op.key.data}", create)


@lowers(rt.IsUniqueOp)
def is_unique(c: Conversion, op: rt.IsUniqueOp) -> SSAValue:
    return c.b.compare("eq", objects.word_or_zero(c.b, c[op.object], Object.COUNT), 1)


@lowers(rt.SizeOp)
def size(c: Conversion, op: rt.SizeOp) -> SSAValue:
    return objects.word_or_zero(c.b, c[op.object], Object.PAYLOAD_SIZE)


@lowers(rt.LengthOp)
def length(c: Conversion, op: rt.LengthOp) -> SSAValue:
    return objects.word_or_zero(c.b, c[op.object], Object.LENGTH)


@lowers(rt.SetLengthOp)
def set_length(c: Conversion, op: rt.SetLengthOp) -> None:
    c.b.set(c[op.object], Object.LENGTH, c[op.length])


@lowers(rt.SameOp)
def same(c: Conversion, op: rt.SameOp) -> SSAValue:
    return c.b.compare("eq", c[op.lhs], c[op.rhs])


def _address(c: Conversion, object: SSAValue, offset: SSAValue) -> SSAValue:
    payload = c.b.once(c[object], lambda: c.b.get(c[object], Object.PAYLOAD))
    return c.b.offset(payload, c.integer(offset))


@lowers(ElementsOp)
def elements(c: Conversion, op: ElementsOp) -> Descriptor:
    b, element = c.b, c.layout(op.result.type).element
    base = objects.word_or_zero(b, c[op.object], Object.PAYLOAD)
    size = objects.word_or_zero(b, c[op.object], Object.PAYLOAD_SIZE)
    count = b.shift_right(size, size_of(element).bit_length() - 1)
    return Descriptor.packed(b, element, b.zero(ptr), base, [count])


@lowers(rt.LoadOp)
def load(c: Conversion, op: rt.LoadOp) -> SSAValue:
    type = c.type(op.result.type)
    return c.b.load(_address(c, op.object, op.offset), type, cell_class(type))


@lowers(rt.StoreOp)
def store(c: Conversion, op: rt.StoreOp) -> None:
    value = c[op.value]
    c.b.store(_address(c, op.object, op.offset), value, cell_class(value.type))


@lowers(rt.CopyOp)
def copy(c: Conversion, op: rt.CopyOp) -> None:
    b, element = c.b, c.type(op.element)
    with b.when(b.compare("sgt", c[op.count], 0)):
        source = _address(c, op.source, op.source_offset)
        target = _address(c, op.target, op.target_offset)
        size = b.product(c.integer(op.count), size_of(element))
        b.move(target, source, size)
        traps.spend_on_copy(b, size)


@lowers(rt.CheckOp)
def check(c: Conversion, op: rt.CheckOp) -> None:
    c.require(c[op.condition], op.message.data, 0 if op.detail is None else c[op.detail])


@lowers(rt.UnsupportedOp)
def unsupported(c: Conversion, op: rt.UnsupportedOp) -> list[SSAValue]:
    c.require(c.b.constant(0, i1), op.message.data)
    return [c.b.zero(c.type(result.type)) for result in op.outputs]


@lowers(rt.CheckedOp)
def checked(c: Conversion, op: rt.CheckedOp) -> SSAValue:
    result, overflow = c.b.with_overflow(str(op.kind.data), c[op.lhs], c[op.rhs])
    c.require(c.b.invert(overflow), "arithmetic overflow")
    return result


@lowers(rt.StringOp)
def string(c: Conversion, op: rt.StringOp) -> SSAValue:
    content = op.text.data.encode() if isinstance(op.text, StringAttr) else op.text.data
    return objects.from_bytes(c.b, c.b.data(content + b"\0"), len(content))


@lowers(rt.FormatOp)
def format(c: Conversion, op: rt.FormatOp) -> SSAValue:
    b, value, unsigned = c.b, c[op.value], op.unsigned is not None
    specifier = op.specifier
    if not is_integer(value.type):
        if specifier:
            return text.format_as(b, b.c_string(specifier.data), value)
        return text.format_float(b, value)
    if size_of(value.type) > 8:
        raise compile_error(op, "cannot print an integer wider than 64 bits")
    wide = b.resize(value, i64, not unsigned)
    if specifier:
        return text.format_as(b, b.c_string(specifier.data), wide)
    return text.format_integer(b, wide, int(unsigned))


@lowers(rt.FormatAsOp)
def format_as(c: Conversion, op: rt.FormatAsOp) -> SSAValue:
    specifier = objects.terminated(c.b, c[op.specifier])
    string = text.format_as(c.b, c.b.get(specifier, Object.PAYLOAD), c[op.value])
    objects.release.run(c.b, specifier)
    return string


@lowers(rt.ShadowOp)
def shadow(c: Conversion, op: rt.ShadowOp) -> SSAValue:
    return shadows.shadow(c.b, c[op.tape], c[op.object], int(op.tied is not None))


@lowers(rt.PinOp)
def pin(c: Conversion, op: rt.PinOp) -> None:
    flags = 0 if op.contents is None else State.PINS_CONTENTS
    holds.pin.run(c.b, c[op.tape], c[op.object], flags)


@lowers(rt.KeepOp)
def keep(c: Conversion, op: rt.KeepOp) -> None:
    tapes.keep(c.b, c[op.tape], c[op.object])


@lowers(rt.ClearShadowsOp)
def clear_shadows(c: Conversion, op: rt.ClearShadowsOp) -> None:
    tape, *outer = c.each(op.operands)
    shadows.clear_shadows(c.b, tape, outer)
