"""Terminators."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from sil_dialect.ops import control
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.model.values import Atom, split


def _atoms(frame: Frame, values: Sequence[SSAValue]) -> list[Atom]:
    return [atom for value in values for atom in frame.value(value).atoms]


@lowers(control.BrOp)
def branch(frame: Frame, op: control.BrOp) -> None:
    frame.jump(op.target, _atoms(frame, op.arguments))


@lowers(control.CondBrOp)
def conditional_branch(frame: Frame, op: control.CondBrOp) -> None:
    then, otherwise = frame.b.fork(frame.value(op.condition).ssa)
    frame.b.resume(then)
    frame.jump(op.true_target, _atoms(frame, op.true_arguments))
    frame.b.resume(otherwise)
    frame.jump(op.false_target, _atoms(frame, op.false_arguments))


def _jump_if(frame: Frame, condition: SSAValue, target: Block, atoms: Sequence[Atom]) -> None:
    then, otherwise = frame.b.fork(condition)
    frame.b.resume(then)
    frame.jump(target, atoms)
    frame.b.resume(otherwise)


@lowers(control.SwitchEnumOp, control.SwitchEnumAddrOp)
def switch_enum(frame: Frame, op: control.EnumSwitch) -> None:
    b, place = frame.b, frame.meanings[op.operand]
    if isinstance(place, Place):
        enum, tag = b.zeros(place.type), b.dynamic(place.read(0))
    else:
        enum = frame.value(op.operand)
        tag = enum.ssa
    for case, target in zip(op.cases, op.targets):
        name = case.identifier
        is_last = op.default is None and case is op.cases.data[-1]
        matches = b.boolean(True) if is_last else b.equals(tag, enum.type.index(name))
        _jump_if(frame, matches, target, enum[name].atoms)
    if op.default is not None:
        # A default that stands for one case takes that case's payload, and any other the enum.
        named = {case.identifier for case in op.cases}
        others = [field.name for field in enum.type.fields if field.name not in named]
        takes_payload = any(arg.type is not op.operand.type for arg in op.default.args)
        frame.jump(op.default, (enum[others[0]] if takes_payload else enum).atoms)
    b.terminate(rt.UnreachableOp())


@lowers(control.SwitchValueOp)
def switch_value(frame: Frame, op: control.SwitchValueOp) -> None:
    b, value = frame.b, frame.value(op.operand).ssa
    for case, target in zip(op.values, op.targets):
        _jump_if(frame, b(value).eq(frame.value(case).ssa).value, target, ())
    if len(op.targets) > len(op.values):
        frame.jump(op.targets[-1])
    b.terminate(rt.UnreachableOp())


@lowers(control.ReturnOp)
def return_(frame: Frame, op: control.ReturnOp) -> None:
    type, returned = frame.function.function_type, frame.value(op.operand)
    atoms: Sequence[Atom] = returned.atoms
    if type.indirect_results:
        addresses = iter(frame.body.order[0].args)
        types = [returned.type] if len(type.direct_results) == 1 else returned.type.arguments
        direct = iter(split(returned.atoms, types))
        values = [
            frame.place(next(addresses)).take() if slot.is_indirect else next(direct)
            for slot in type.results
        ]
        atoms = [atom for value in values for atom in value.atoms]
    frame.leave()
    frame.call.finish(atoms)


@lowers(control.ThrowOp, control.ThrowAddrOp)
def throw(frame: Frame, op: Operation) -> None:
    if op.operands:
        error = frame.value(op.operands[0])
    else:
        position = len(frame.function.function_type.indirect_results)
        error = frame.place(frame.body.order[0].args[position]).take()
    frame.leave()
    frame.call.fail(error.atoms)


@lowers(control.YieldOp)
def yield_(frame: Frame, op: control.YieldOp) -> None:
    frame.yields.append((frame.b.suspend(), op))


@lowers(control.UnwindOp)
def unwind(frame: Frame, op: control.UnwindOp) -> None:
    frame.leave()
    frame.call.finish(())


@lowers(control.UnreachableOp)
def unreachable(frame: Frame, op: control.UnreachableOp) -> None:
    frame.b.terminate(rt.UnreachableOp())


@lowers(control.CondFailOp)
def cond_fail(frame: Frame, op: control.CondFailOp) -> None:
    failed = frame.b(frame.value(op.operand).ssa)
    frame.b.check(~failed, op.message.data if op.message else "a check failed")
