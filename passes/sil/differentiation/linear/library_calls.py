"""
Restates active builtins on floats, and calls of libm by its plain names, as calls of the functions
of Swift's library that compute the same. Those have derivatives.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from sil_dialect.ops.aggregates import StructExtractOp, StructOp
from sil_dialect.ops.calls import ApplyOp, BuiltinOp
from sil_dialect.ops.literals import FloatLiteralOp, MetatypeOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import DOUBLE, FLOAT, INT1, MetatypeType, NominalType, SwiftType
from sil_dialect.types.attributes import Member
from sil_dialect.types.values import type_of
from silad.passes.sil.differentiation.context.floats import (
    EXTREMA,
    WRAPPERS,
    LibraryFunction,
    float_function,
)
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.editing.builder import FunctionFrame, SILBuilder

_BITS_OF_ONE: dict[SwiftType, int] = {FLOAT: 0x3F80_0000, DOUBLE: 0x3FF0_0000_0000_0000}
_ONLY_IN_LLVM = "fadd fdiv fmul fneg fpext fptrunc frem fsub maxnum minnum".split()
_STORED = {wrapper: builtin for builtin, wrapper in WRAPPERS.items()}


def _wrapped(b: SILBuilder, value: SSAValue) -> SSAValue:
    if (wrapper := WRAPPERS.get(type_of(value))) is None:
        return value
    if isinstance(op := value.owner, StructExtractOp) and op.operand.type is wrapper:
        return op.operand
    return b.value(StructOp([value], type=wrapper))


def _unwrapped(b: SILBuilder, value: SSAValue) -> SSAValue:
    if not isinstance(wrapper := value.type, NominalType):
        return value
    return b.value(StructExtractOp(value, field=Member(wrapper.path, "_value"), types=b.types))


def _builtin(b: SILBuilder, operation: str, result: SwiftType, *operands: SSAValue) -> SSAValue:
    name = f"{operation}_{type_of(operands[0]).spelling.removeprefix('Builtin.')}"
    return b.value(BuiltinOp(operands, type=result, builtin=StringAttr(name)))


def _unless_nan(b: SILBuilder, value: SSAValue, other: SSAValue) -> SSAValue:
    bits = _unwrapped(b, value)
    return b.choose(_builtin(b, "fcmp_uno", INT1, bits, bits), other, value)


def _name_in_libm(state: TransformState, symbol: str) -> str | None:
    """Of a C function that is only declared. For `Float`, it is the name of that for `Double`."""
    callee = state.functions.get(symbol)
    if callee is None or not callee.is_declaration or callee.function_type.representation != "c":
        return None
    if callee.semantics or state.witnesses[symbol]:
        return None
    # Swift names a C function `$sSo3sin…`, and has its own `_stdlib_` for some.
    named = re.fullmatch(r"\$sSo\d+(\w+?)yS\w+FTo|(\w+)", symbol)
    if named is None:
        return None
    name = (named[1] or named[2]).removeprefix("_stdlib_").replace("squareRoot", "sqrt")
    name = name.removesuffix("f") if callee.function_type.return_type is FLOAT else name
    return None if name in _ONLY_IN_LLVM else name


def _library_function(
    name: str, operands: Sequence[SwiftType], type: SwiftType
) -> LibraryFunction | None:
    if name == "copysign" and list(operands) == [type, type]:
        return float_function("fabs", [type], type)
    return float_function(name, operands, type)


def caller_of_libm(state: TransformState, symbol: str) -> str | None:
    """For a function value whose call would be restated: a function that only makes that call."""
    if (name := _name_in_libm(state, symbol)) is None:
        return None
    callee = state.functions[symbol]
    type = replace(callee.function_type, representation="thin")
    restated = _library_function(name, [slot.type for slot in type.parameters], type.return_type)
    if restated is None or restated.symbol == symbol:
        return None
    if (key := (callee, "caller")) not in state.thunks:
        flags = ["serialized", "ossa"]
        caller = state.create(f"AD__{symbol}__caller", type, "shared", flags, callee.location)
        frame = FunctionFrame(caller, state.types)
        frame.entry.invoke(frame.entry.reference(callee), frame.inputs, frame.outputs)
        frame.finish(frame.entry)
        state.thunks[key] = caller
    return state.thunks[key].sym_name.data


@dataclass
class CallLibrary(RewritePattern):
    state: TransformState
    is_active: Callable[[Operation], bool]
    has_matched: bool = False

    def _operation(self, op: Operation) -> tuple[str, Sequence[SSAValue]] | None:
        """What the op computes, by LLVM's or libm's name, and from what."""
        if isinstance(op, BuiltinOp):
            return op.operation.removeprefix("int_"), op.arguments
        if not isinstance(op, ApplyOp):
            return None
        name = _name_in_libm(self.state, called_symbol(op) or "")
        return (name, op.arguments) if name else None

    def _call(
        self, b: SILBuilder, callee: LibraryFunction, values: Sequence[SSAValue], type: SwiftType
    ) -> SSAValue:
        inputs = list(values)
        if isinstance(last := callee.type.parameters[-1].type, MetatypeType):
            inputs.append(b.value(MetatypeOp(type=last)))
        reference = b.reference(self.state.library_function(*callee))
        if callee.type.signature is None:
            return b.call(reference, inputs)[0]
        output = b.allocate(type)
        b.invoke(reference, inputs, [output], (type,))
        result = b.load(output)
        b.deallocate([output])
        return result

    def _copysign(self, b: SILBuilder, size: SSAValue, sign: SSAValue) -> SSAValue:
        type = type_of(size)
        one = b.value(FloatLiteralOp(type=_STORED[type], bits=IntAttr(_BITS_OF_ONE[type])))
        unit = _builtin(b, "int_copysign", _STORED[type], one, _unwrapped(b, sign))
        product = float_function("fmul", (type, type), type)
        assert product is not None
        return self._call(b, product, [size, _wrapped(b, unit)], type)

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not self.is_active(op) or (found := self._operation(op)) is None:
            return
        (name, operands), result = found, op.results[0]
        *types, type = (WRAPPERS.get(type_of(v), type_of(v)) for v in (*operands, result))
        callee = _library_function(name, types, type)
        if callee is None or callee.symbol == called_symbol(op):
            return
        self.has_matched = True
        b = SILBuilder(op, self.state.types)
        values = [_wrapped(b, operand) for operand in operands]
        if name == "copysign":
            value = self._copysign(b, self._call(b, callee, values[:1], type), values[1])
        elif name in EXTREMA:
            first, second = values
            numbers = [_unless_nan(b, first, second), _unless_nan(b, second, first)]
            value = self._call(b, callee, numbers, type)
        else:
            value = self._call(b, callee, values, type)
        rewriter.replace(op, [], [value if result.type is type else _unwrapped(b, value)])
