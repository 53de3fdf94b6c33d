"""Executors and continuations. These are read and verified, but neither differentiated nor run."""

from __future__ import annotations

from typing import ClassVar

from xdsl.ir import Operation
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_successor_def,
    prop_def,
    result_def,
    successor_def,
    traits_def,
)
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from sil_dialect.ops.control import check_edge
from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import PROJECTS, READS
from sil_dialect.types import BuiltinType, ExistentialType, NominalType, SwiftType, optional
from sil_dialect.types.values import object_type, pointee
from sil_dialect.typesystem.context import TypeContext

CONTINUATION = BuiltinType("RawUnsafeContinuation")


def _require_async(op: Operation) -> None:
    function = op.parent_op()
    if isinstance(function, FuncOp) and not function.function_type.is_async:
        raise VerifyException("only an @async function can suspend")


@irdl_op_definition
class HopToExecutorOp(Instruction):
    name = "sil.hop_to_executor"
    SYNTAX: ClassVar = "[mandatory] %operand"
    operand = operand_def()
    traits = traits_def(READS)

    def check(self, types: TypeContext) -> None:
        object_type(self.operand)


@irdl_op_definition
class ExtractExecutorOp(Instruction):
    name = "sil.extract_executor"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [BuiltinType("Executor")]


@irdl_op_definition
class FunctionExtractIsolationOp(Instruction):
    name = "sil.function_extract_isolation"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(PROJECTS)

    def infer(self, types: TypeContext) -> Types:
        return [optional(ExistentialType((NominalType("Actor"),)))]


@irdl_op_definition
class ImplicitactorToOpaqueisolationCastOp(Instruction):
    name = "sil.implicitactor_to_opaqueisolation_cast"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(PROJECTS)

    def infer(self, types: TypeContext) -> Types:
        return [optional(ExistentialType((NominalType("Actor"),)))]


@irdl_op_definition
class GetAsyncContinuationOp(Instruction):
    name = "sil.get_async_continuation"
    SYNTAX: ClassVar = "[throws] ~resume_type"
    resume_type = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [CONTINUATION]

    def check(self, types: TypeContext) -> None:
        _require_async(self)


@irdl_op_definition
class GetAsyncContinuationAddrOp(Instruction):
    name = "sil.get_async_continuation_addr"
    SYNTAX: ClassVar = "[throws] ~resume_type, %operand"
    resume_type = prop_def(SwiftType)
    operand = operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [CONTINUATION]

    def check(self, types: TypeContext) -> None:
        _require_async(self)
        pointee(self.operand)


@irdl_op_definition
class AwaitAsyncContinuationOp(Instruction):
    name = "sil.await_async_continuation"
    SYNTAX: ClassVar = "%operand, resume ^resume(?, error ^error?)"
    operand = operand_def()
    resume = successor_def()
    error = opt_successor_def()
    traits = traits_def(READS, IsTerminator())

    def check(self, types: TypeContext) -> None:
        source = self.operand.owner
        if not isinstance(source, GetAsyncContinuationOp | GetAsyncContinuationAddrOp):
            raise VerifyException("expected the result of a get_async_continuation")
        if ("throws" in source.flags) != (self.error is not None):
            raise VerifyException("needs an error block exactly if the continuation throws")
        direct = isinstance(source, GetAsyncContinuationOp)
        check_edge(types, self.resume, [types.lower(source.resume_type)] if direct else [])


OPS = [
    HopToExecutorOp,
    ExtractExecutorOp,
    FunctionExtractIsolationOp,
    ImplicitactorToOpaqueisolationCastOp,
    GetAsyncContinuationOp,
    GetAsyncContinuationAddrOp,
    AwaitAsyncContinuationOp,
]
