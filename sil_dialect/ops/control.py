"""Terminators. Those that call or cast are with the calls and the casts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import Block, Operation
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    successor_def,
    traits_def,
    var_operand_def,
    var_successor_def,
)
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from sil_dialect.ops.instruction import Instruction, Types, segments
from sil_dialect.ops.lifetimes import argument_kind
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import CONSUMES, FORWARDS, READS, Ownership, OwnershipKind, Use
from sil_dialect.types import INT1
from sil_dialect.types.attributes import Member
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext, require_type


def check_edge(types: TypeContext, target: Block, passed: Types) -> None:
    if len(passed) != len(target.args):
        raise VerifyException(
            f"passes {len(passed)} values to a block that takes {len(target.args)}"
        )
    for type, argument in zip(passed, target.args):
        require_type(
            types, f"the value for block argument {argument.index}", type, type_of(argument)
        )


def _own_type(op: Operation, types: TypeContext) -> FunctionType | None:
    function = op.parent_op()
    return types.body_type(function.function_type) if isinstance(function, FuncOp) else None


@dataclass(frozen=True)
class _IntoArguments(Ownership):
    def operand_use(self, op: Operation, index: int) -> Use:
        kind = argument_kind(op.successors[0].args[index])
        return Use.CONSUME if kind is OwnershipKind.OWNED else Use.FORWARD


@dataclass(frozen=True)
class _ByYield(Ownership):
    def operand_use(self, op: Operation, index: int) -> Use:
        function = op.parent_op()
        assert isinstance(function, FuncOp)
        return (
            Use.CONSUME if function.function_type.yields[index].convention == "owned" else Use.READ
        )


@irdl_op_definition
class BrOp(Instruction):
    name = "sil.br"
    SYNTAX: ClassVar = "^target(?(%arguments)?)"
    target = successor_def()
    arguments = var_operand_def()
    traits = traits_def(_IntoArguments(), IsTerminator())

    def check(self, types: TypeContext) -> None:
        check_edge(types, self.target, [type_of(value) for value in self.arguments])


@irdl_op_definition
class CondBrOp(Instruction):
    name = "sil.cond_br"
    SYNTAX: ClassVar = (
        "%%condition, ^true_target(?(%true_arguments)?), ^false_target(?(%false_arguments)?)"
    )
    condition = operand_def()
    true_arguments = var_operand_def()
    false_arguments = var_operand_def()
    irdl_options = segments()
    true_target = successor_def()
    false_target = successor_def()
    traits = traits_def(Ownership(uses=(Use.TRIVIAL,)), IsTerminator())

    def check(self, types: TypeContext) -> None:
        require_type(types, "the condition", type_of(self.condition), INT1)
        check_edge(types, self.true_target, [type_of(value) for value in self.true_arguments])
        check_edge(types, self.false_target, [type_of(value) for value in self.false_arguments])


class EnumSwitch(Instruction):
    """A target for each case, then maybe one more as the default."""

    SYNTAX: ClassVar = "%operand{cases:targets}"
    operand = operand_def()
    cases = prop_def(ArrayAttr[Member])
    targets = var_successor_def()

    @property
    def default(self) -> Block | None:
        return self.targets[-1] if len(self.targets) > len(self.cases) else None

    def check(self, types: TypeContext) -> None:
        if len(self.targets) - len(self.cases) not in (0, 1):
            raise VerifyException("expected a target for each case, and at most one default")
        if not types.has_layout(enum := type_of(self.operand).object_type):
            return
        for case, target in zip(self.cases, self.targets):
            payload = types.case(enum, case.identifier).payload
            if target.args:
                check_edge(types, target, [payload] if payload else [])
        handled = {case.identifier for case in self.cases}
        if self.default is None and (
            missing := [c for c in types.cases(enum) if c.name not in handled]
        ):
            raise VerifyException(f"case '{missing[0].name}' is not handled")


@irdl_op_definition
class SwitchEnumOp(EnumSwitch):
    name = "sil.switch_enum"
    traits = traits_def(FORWARDS, IsTerminator())


@irdl_op_definition
class SwitchEnumAddrOp(EnumSwitch):
    name = "sil.switch_enum_addr"
    traits = traits_def(READS, IsTerminator())


@irdl_op_definition
class SwitchValueOp(Instruction):
    """A target for each value, then maybe one more as the default."""

    name = "sil.switch_value"
    SYNTAX: ClassVar = "%operand{value_cases:targets}"
    operand = operand_def()
    values = var_operand_def()
    targets = var_successor_def()
    traits = traits_def(READS, IsTerminator())


@irdl_op_definition
class ReturnOp(Instruction):
    name = "sil.return"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(CONSUMES, IsTerminator())

    def check(self, types: TypeContext) -> None:
        if function := _own_type(self, types):
            require_type(types, "the returned value", type_of(self.operand), function.return_type)


@irdl_op_definition
class ThrowOp(Instruction):
    name = "sil.throw"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(CONSUMES, IsTerminator())

    def check(self, types: TypeContext) -> None:
        if function := _own_type(self, types):
            if function.error is None:
                raise VerifyException("the function does not throw")
            require_type(types, "the thrown value", type_of(self.operand), function.error.type)


@irdl_op_definition
class ThrowAddrOp(Instruction):
    name = "sil.throw_addr"
    traits = traits_def(READS, IsTerminator())


@irdl_op_definition
class YieldOp(Instruction):
    name = "sil.yield"
    SYNTAX: ClassVar = "{yielded}, resume ^resume, unwind ^unwind"
    values = var_operand_def()
    resume = successor_def()
    unwind = successor_def()
    traits = traits_def(_ByYield(), IsTerminator())

    def check(self, types: TypeContext) -> None:
        if function := _own_type(self, types):
            if len(function.yields) != len(self.values):
                raise VerifyException(f"the function yields {len(function.yields)} values")
            for value, slot in zip(self.values, function.yields):
                require_type(types, "the yielded value", type_of(value), slot.value_type)


@irdl_op_definition
class UnwindOp(Instruction):
    name = "sil.unwind"
    traits = traits_def(READS, IsTerminator())


@irdl_op_definition
class UnreachableOp(Instruction):
    name = "sil.unreachable"
    traits = traits_def(READS, IsTerminator())


@irdl_op_definition
class CondFailOp(Instruction):
    """Traps if the operand is true."""

    name = "sil.cond_fail"
    SYNTAX: ClassVar = "%operand(?, {string:message}?)"
    operand = operand_def()
    message = opt_prop_def(StringAttr)
    traits = traits_def(READS)

    def check(self, types: TypeContext) -> None:
        require_type(types, "the condition", type_of(self.operand), INT1)


OPS = [
    BrOp,
    CondBrOp,
    SwitchEnumOp,
    SwitchEnumAddrOp,
    SwitchValueOp,
    ReturnOp,
    ThrowOp,
    ThrowAddrOp,
    YieldOp,
    UnwindOp,
    UnreachableOp,
    CondFailOp,
]
