"""
References through which every number is read as a constant.

An instance or a captured variable cannot be copied to stop its derivative, and other references to
it must keep theirs. So a flag travels beside each reference that may be frozen, through branches,
calls and loads. Where no flag can follow, a derivative is refused.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from xdsl.dialects import cf, func, scf
from xdsl.dialects.builtin import AnyFloat, FunctionType, SymbolRefAttr, UnitAttr, i1
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from ad_dialect.requests import OPAQUE
from ad_dialect.tangents import StopGradientOp
from silad.lowering.abi.shapes import REF
from silad.lowering.swift_base.building.program import CoreModule
from silad.passes.analysis.channels import Channel, append_operands, channels, terminator

_READS_NO_NUMBER = (
    rt.RetainOp,
    rt.ReleaseOp,
    rt.SameOp,
    rt.SizeOp,
    rt.LengthOp,
    rt.SetLengthOp,
    rt.CheckOp,
    rt.FormatOp,
    rt.ParseOp,
    rt.PrintOp,
    rt.SystemOp,
    rt.UnsupportedOp,
    rt.KeepOp,
    StopGradientOp,
)


def resolve_frozen(program: CoreModule) -> None:
    """Replaces the program's `freezes`, once all of its code has been emitted."""
    noted = program.freezes
    if not noted.marks:
        return
    if not noted.closures_share:
        noted.marks.update(dict.fromkeys(noted.of_closures, False))
    ops = list(program.module.walk())
    marks = {op.results[0]: noted.marks[op] for op in ops if op in noted.marks}
    rows = list(_rows(program, ops))
    flags = _add_flags([value for value, freezes in marks.items() if freezes], rows)
    for op in program.module.ops:
        if isinstance(op, func.FuncOp) and not op.is_declaration:
            _update_type(op)
    carried = {op for row in rows for op, _ in row.sources}
    uses = [(use.operation, use.index, value) for value in flags for use in value.uses]
    escapes: list[tuple[Operation, int]] = []
    for op, index, value in uses:
        if isinstance(op, rt.LoadOp):
            _stop_load(op, flags[value])
        elif isinstance(op, rt.CopyOp):
            if index == 0:
                _stop_copy(op, flags[value])
        elif isinstance(op, rt.IsUniqueOp):
            _force_copy(op, flags[value])
        elif isinstance(op, rt.StoreOp):
            if index == 0 and not _is_stored_back(op, flags):
                escapes.append((op, index))
        elif op not in carried and not isinstance(op, _READS_NO_NUMBER):
            escapes.append((op, index))
    _refuse_derivatives(program, escapes)
    for value in marks:
        assert isinstance(mark := value.owner, StopGradientOp)
        value.replace_all_uses_with(mark.value)
        mark.detach()
        mark.erase()


def _rows(program: CoreModule, ops: Sequence[Operation]) -> Iterator[Channel]:
    """All that can be made to carry a flag. A function that is not only called cannot."""
    calls = defaultdict[str, list[Operation]](list)
    jumps = defaultdict[Block, list[Operation]](list)
    fixed = {*program.exported, *program.source.core_functions}
    for op in ops:
        yield from channels(op)
        if isinstance(op, func.CallOp):
            calls[op.callee.string_value()].append(op)
        elif isinstance(op, cf.BranchOp):
            jumps[op.successor].append(op)
        else:
            fixed |= {
                x.string_value() for x in op.properties.values() if isinstance(x, SymbolRefAttr)
            }
    for block, sources in jumps.items():
        yield Channel([(op, 0) for op in sources], [(block, 0)])
    for op in program.module.ops:
        if isinstance(op, func.FuncOp) and (entry := op.body.first_block):
            name, ends = op.sym_name.data, map(terminator, op.body.blocks)
            returns = [(end, 0) for end in ends if isinstance(end, func.ReturnOp)]
            if name not in fixed and calls[name]:
                yield Channel([(call, 0) for call in calls[name]], [(entry, 0)])
                yield Channel(returns, [(call, 0) for call in calls[name]])


def _add_flags(frozen: Sequence[SSAValue], rows: Sequence[Channel]) -> dict[SSAValue, SSAValue]:
    """The flag of each reference that may be frozen."""
    columns = [(row, *column) for row in rows for column in row.columns()]
    entered = defaultdict[SSAValue, list[int]](list)
    for number, (_, inputs, _) in enumerate(columns):
        for value in inputs:
            entered[value].append(number)
    flags: dict[SSAValue, SSAValue] = {}
    for value in frozen:
        assert isinstance(value, OpResult)
        flags[value] = Emitter.before(value.op).boolean(True)
    widened: dict[int, None] = {}
    reached = list(frozen)
    for value in reached:
        found = {
            use.operation.result: flags[value]
            for use in value.uses
            if isinstance(use.operation, rt.LoadOp) and use.operation.result.type == rt.ref
        }
        for number in entered[value]:
            if number not in widened:
                widened[number] = None
                row, _, outputs = columns[number]
                found |= {x: flag for x, (flag,) in zip(outputs, row.add_targets([i1]))}
        flags |= found
        reached += found
    for number in widened:
        row, inputs, _ = columns[number]
        for (op, _), value in zip(row.sources, inputs):
            append_operands(op, [flags.get(value) or Emitter.before(op).boolean(False)])
    return flags


def _update_type(function: func.FuncOp) -> None:
    ends = map(terminator, function.body.blocks)
    returned = (end.operand_types for end in ends if isinstance(end, func.ReturnOp))
    outputs = next(returned, function.function_type.outputs.data)
    function.function_type = FunctionType.from_lists([x.type for x in function.args], outputs)


def _stopped_if(emit: Emitter, flag: SSAValue, number: SSAValue) -> SSAValue:
    return emit(flag).select(emit.value(StopGradientOp(number)), number).value


def _stop_load(op: rt.LoadOp, flag: SSAValue) -> None:
    if isinstance(op.result.type, AnyFloat):
        uses = list(op.result.uses)
        number = _stopped_if(Emitter.after(op), flag, op.result)
        for use in uses:
            use.operation.operands[use.index] = number


def _stop_copy(op: rt.CopyOp, flag: SSAValue) -> None:
    if not isinstance(element := op.element, AnyFloat):
        return

    def stop(emit: Emitter, index: SSAValue, _: Sequence[SSAValue]) -> None:
        offset = (emit(index) * element.size + op.target_offset).value
        number = emit.value(rt.LoadOp(op.target, offset, element))
        emit.insert(rt.StoreOp(emit.value(StopGradientOp(number)), op.target, offset))

    emit = Emitter.after(op)
    emit.loop(emit.i64(0), emit(flag).select(op.count, emit.i64(0)).value, stop)


def _force_copy(op: rt.IsUniqueOp, flag: SSAValue) -> None:
    """A frozen array is copied before it is written to, unless it is changed in its frozen home."""
    if "copy_on_write" not in op.attributes or _is_just_loaded(op):
        return
    del op.attributes["copy_on_write"]
    emit, uses = Emitter.after(op), list(op.result.uses)
    is_own = (emit(op.result) & ~emit(flag)).value
    for use in uses:
        use.operation.operands[use.index] = is_own


def _is_just_loaded(op: rt.IsUniqueOp) -> bool:
    earlier = op.prev_op
    while earlier is not None and earlier is not op.object.owner:
        if isinstance(earlier, rt.StoreOp | rt.RetainOp | func.CallOp) or earlier.regions:
            return False
        earlier = earlier.prev_op
    return isinstance(earlier, rt.LoadOp)


def _is_stored_back(op: rt.StoreOp, flags: Mapping[SSAValue, SSAValue]) -> bool:
    """Whether the object is frozen whenever what is stored in it is."""
    values = [op.value]
    if isinstance(op.value, OpResult) and isinstance(choice := op.value.op, scf.IfOp):
        values = [terminator(region.block).operands[op.value.index] for region in choice.regions]
    return all(flags[value] is flags.get(op.object) for value in values if value in flags)


def _refuse_derivatives(program: CoreModule, escapes: Sequence[tuple[Operation, int]]) -> None:
    """An opaque function does nothing, and is an error only if its argument has a derivative."""
    if not escapes:
        return
    name = "a @noDerivative reference that is stored or passed on"
    opaque = program.declare("swift.frozen", [REF], [REF], escapes[0][0].location, name)
    opaque.attributes[OPAQUE] = UnitAttr()
    opaque.body.add_block(block := Block(arg_types=[rt.ref]))
    Emitter(block, None, opaque.location).insert(func.ReturnOp(*block.args))
    for op, index in escapes:
        call = func.CallOp(opaque.sym_name.data, [op.operands[index]], [rt.ref])
        op.operands[index] = Emitter.before(op).value(call)
