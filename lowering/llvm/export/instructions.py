"""The text of each instruction of a function."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from xdsl.dialects import llvm
from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ad_dialect.cfg import reverse_post_order
from ad_dialect.diagnostics import compile_error
from silad.lowering.llvm.emit import extension
from silad.lowering.llvm.export.spelling import quoted, spell_constant, spell_type

_INTEGER_PREDICATES = [flag.value for flag in llvm.ICmpPredicateFlag]
_FLOAT_PREDICATES = [flag.value for flag in llvm.FCmpPredicateFlag]
_ALIAS_ROOT = '!{!"silad"}'
_HINTS_FOR_TUNED_LOOPS = ('!{!"llvm.loop.isvectorized", i32 1}', '!{!"llvm.loop.unroll.disable"}')
_WRAPPING = ("", " nsw", " nuw", " nsw nuw")


class ModuleText:
    """What the functions of a module refer to, and add to."""

    def __init__(self, functions: Mapping[str, llvm.FuncOp]):
        self.functions = functions
        self.intrinsics: dict[str, str] = {}
        """Their declarations, by name."""
        self.metadata = [_ALIAS_ROOT, *_HINTS_FOR_TUNED_LOOPS]
        self._alias_tags: dict[str, str] = {}
        self._types: dict[int, str] = {}

    def type(self, type: Attribute) -> str:
        """By identity, since hashing a type is slow. The module keeps each alive."""
        return self._types.get(id(type)) or self._types.setdefault(id(type), spell_type(type))

    def alias_tag(self, name: str) -> str:
        if name not in self._alias_tags:
            node = len(self.metadata)
            self.metadata += (f"!{{!{quoted(name)}, !0, i64 0}}", f"!{{!{node}, !{node}, i64 0}}")
            self._alias_tags[name] = f"!{node + 1}"
        return self._alias_tags[name]

    def tuned_loop(self) -> str:
        node = f"!{len(self.metadata)}"
        self.metadata.append(f"distinct !{{{node}, !1, !2}}")
        return node


def _flags(op: Operation) -> str:
    """Those that let LLVM assume more. Leaving one out is always right."""
    if (fast := op.properties.get("fastmathFlags")) is not None:
        assert isinstance(fast, llvm.FastMathAttr)
        return "".join(sorted(f" {flag.value}" for flag in fast.data)) if fast.data else ""
    wrapping = op.properties.get("overflowFlags")
    return _WRAPPING[wrapping.value.data] if type(wrapping) is IntegerAttr else ""


def _aligned(op: Operation) -> str:
    alignment = op.properties.get("alignment")
    return f", align {alignment.value.data}" if type(alignment) is IntegerAttr else ""


def _mnemonic(op: Operation) -> str:
    return op.name.partition(".")[2]


_LITERALS: dict[type[Operation], Callable[[Any], str]] = {
    llvm.ConstantOp: lambda op: spell_constant(op.value),
    llvm.AddressOfOp: lambda op: "@" + quoted(op.global_name.root_reference.data),
    llvm.UndefOp: lambda op: "undef",
    llvm.ZeroOp: lambda op: "zeroinitializer",
}
"""The ops that are no instructions in LLVM, but are spelled out at each use."""


class FunctionText:
    def __init__(self, module: ModuleText, function: llvm.FuncOp):
        self._module = module
        self._type = module.type
        self._blocks = reverse_post_order(function.body)
        self._names: dict[SSAValue | Block, str] = {}
        self._incoming = defaultdict[SSAValue, list[str]](list)
        for argument in self._blocks[0].args:
            self._number(argument)
        for block in self._blocks:
            self._number(block)
            for argument in block.args:
                self._number(argument)
            for op in block.ops:
                literal = _LITERALS.get(type(op))
                for result in op.results:
                    self._names[result] = literal(op) if literal else f"%{len(self._names)}"

    def _number(self, item: SSAValue | Block) -> None:
        self._names.setdefault(item, f"%{len(self._names)}")

    def lines(self) -> Iterator[str]:
        bodies = [
            [self._line(op) for op in block.ops if type(op) not in _LITERALS]
            for block in self._blocks
        ]
        for block, body in zip(self._blocks, bodies):
            yield f"{self._names[block][1:]}:\n"
            for argument in () if block is self._blocks[0] else block.args:
                incoming = ", ".join(self._incoming[argument])
                yield f"  {self._names[argument]} = phi {self._type(argument.type)} {incoming}\n"
            yield from body

    def _line(self, op: Operation) -> str:
        if (rule := _RULES.get(type(op))) is None:
            raise compile_error(op, f"'{op.name}' is not one of the ops of ad-lower-to-llvm")
        text = rule(self, op)
        if op.attributes:
            if isinstance(name := op.attributes.get(extension.ALIAS_CLASS), StringAttr):
                text += f", !tbaa {self._module.alias_tag(name.data)}"
            if extension.TUNED in op.attributes:
                text += f", !llvm.loop {self._module.tuned_loop()}"
        for result in op.results:
            if type(op) in _FROZEN:
                name = self._names[result]
                raw = f"%raw{name[1:]}"
                return f"  {raw} = {text}\n  {name} = freeze {self._type(result.type)} {raw}\n"
            return f"  {self._names[result]} = {text}\n"
        return f"  {text}\n"

    def _typed(self, values: Iterable[SSAValue]) -> str:
        return ", ".join([f"{self._type(value.type)} {self._names[value]}" for value in values])

    def _result_type(self, op: Operation) -> str:
        return self._type(op.results[0].type) if op.results else "void"

    def _label(self, branch: Operation, target: Block, values: Iterable[SSAValue] = ()) -> str:
        assert branch.parent is not None
        source = self._names[branch.parent]
        for argument, value in zip(target.args, values):
            self._incoming[argument].append(f"[{self._names[value]}, {source}]")
        return f"label {self._names[target]}"

    def _pair(self, op: Operation) -> str:
        lhs, rhs = op.operands
        return f"{self._type(lhs.type)} {self._names[lhs]}, {self._names[rhs]}"

    def plain(self, op: Operation) -> str:
        return f"{_mnemonic(op)} {self._typed(op.operands)}"

    def negation(self, op: llvm.FNegOp) -> str:
        return f"fneg{_flags(op)} {self._typed(op.operands)}"

    def binary(self, op: Operation) -> str:
        return f"{_mnemonic(op)}{_flags(op)} {self._pair(op)}"

    def cast(self, op: Operation) -> str:
        return f"{self.plain(op)} to {self._result_type(op)}"

    def compare_integers(self, op: llvm.ICmpOp) -> str:
        return f"icmp {_INTEGER_PREDICATES[op.predicate.value.data]} {self._pair(op)}"

    def compare_floats(self, op: llvm.FCmpOp) -> str:
        predicate = _FLOAT_PREDICATES[op.predicate.value.data].removeprefix("_")
        return f"fcmp {predicate} {self._pair(op)}"

    def compare_lanes(self, op: extension.FCmpOp) -> str:
        return f"fcmp {op.predicate.data} {self._pair(op)}"

    def member(self, op: llvm.ExtractValueOp | llvm.InsertValueOp) -> str:
        return ", ".join([self.plain(op), *map(str, op.position.iter_values())])

    def shuffle(self, op: llvm.ShuffleVectorOp) -> str:
        lanes = [f"i32 {lane}" for lane in op.mask.get_values()]
        return f"{self.plain(op)}, <{len(lanes)} x i32> <{', '.join(lanes)}>"

    def alloca(self, op: llvm.AllocaOp) -> str:
        return f"alloca {self._type(op.elem_type)}, {self._typed(op.operands)}{_aligned(op)}"

    def load(self, op: llvm.LoadOp) -> str:
        return f"load {self._result_type(op)}, {self._typed(op.operands)}{_aligned(op)}"

    def store(self, op: llvm.StoreOp) -> str:
        return self.plain(op) + _aligned(op)

    def compare_exchange(self, op: extension.CmpXchgOp) -> str:
        return f"{self.plain(op)} acq_rel monotonic"

    def address(self, op: llvm.GEPOp) -> str:
        dynamic = iter(op.operands)
        parts = [self._type(op.elem_type), self._typed([next(dynamic)])]
        for index in op.rawConstantIndices.get_values():
            is_dynamic = index == llvm.GEP_USE_SSA_VAL
            parts.append(self._typed([next(dynamic)]) if is_dynamic else f"i32 {index}")
        return f"getelementptr{'' if op.inbounds is None else ' inbounds'} {', '.join(parts)}"

    def call(self, op: llvm.CallOp) -> str:
        if op.callee is None:
            raise compile_error(op, "a call through a pointer must be an 'adllvm.call_indirect'")
        name, type = op.callee.string_value(), self._result_type(op)
        if (signature := self._module.functions[name].function_type).is_variadic:
            type += f" ({', '.join([*map(self._type, signature.inputs), '...'])})"
        hint = " noinline" if extension.NO_INLINE in op.attributes else ""
        return f"call {type} @{quoted(name)}({self._typed(op.operands)}){hint}"

    def call_indirect(self, op: extension.CallIndirectOp) -> str:
        return f"call {self._result_type(op)} {self._names[op.callee]}({self._typed(op.args)})"

    def intrinsic(self, op: llvm.CallIntrinsicOp) -> str:
        name = op.intrin.data
        callee = f"{self._result_type(op)} @{quoted(name)}"
        if name not in self._module.intrinsics and name not in self._module.functions:
            inputs = ", ".join(map(self._type, op.operand_types))
            self._module.intrinsics[name] = f"declare {callee}({inputs})\n"
        hint = " nobuiltin" if extension.NO_BUILTIN in op.attributes else ""
        return f"call{_flags(op)} {callee}({self._typed(op.operands)}){hint}"

    def jump(self, op: llvm.BrOp) -> str:
        return f"br {self._label(op, op.successor, op.operands)}"

    def branch(self, op: llvm.CondBrOp) -> str:
        then, otherwise = op.successors
        condition, *values = op.operands
        first = self._label(op, then, values)
        second = self._label(op, otherwise, values[len(then.args) :])
        return f"br i1 {self._names[condition]}, {first}, {second}"

    def switch(self, op: extension.SwitchOp) -> str:
        type, cases = self._type(op.flag.type), zip(op.values.get_values(), op.cases)
        table = " ".join(f"{type} {value}, {self._label(op, block)}" for value, block in cases)
        return f"{self.plain(op)}, {self._label(op, op.default)} [{table}]"

    def return_(self, op: llvm.ReturnOp) -> str:
        return f"ret {self._typed(op.operands) or 'void'}"


_FROZEN = (extension.FPToSIOp, extension.FPToUIOp)
_BINARY = (
    *(llvm.AddOp, llvm.SubOp, llvm.MulOp, llvm.SDivOp, llvm.UDivOp, llvm.SRemOp, llvm.URemOp),
    *(llvm.AndOp, llvm.OrOp, llvm.XOrOp, llvm.ShlOp, llvm.AShrOp, llvm.LShrOp),
    *(llvm.FAddOp, llvm.FSubOp, llvm.FMulOp, llvm.FDivOp, llvm.FRemOp),
)
_CASTS = (
    *(llvm.TruncOp, llvm.SExtOp, llvm.ZExtOp, llvm.FPExtOp, llvm.FPTruncOp, llvm.BitcastOp),
    *(llvm.PtrToIntOp, llvm.IntToPtrOp, llvm.SIToFPOp, extension.UIToFPOp, *_FROZEN),
)
_PLAIN = (
    *(llvm.SelectOp, extension.SelectOp, llvm.InsertElementOp, extension.ExtractElementOp),
    llvm.UnreachableOp,
)

_RULES: dict[type[Operation], Callable[[FunctionText, Any], str]] = {
    **dict.fromkeys(_BINARY, FunctionText.binary),
    **dict.fromkeys(_CASTS, FunctionText.cast),
    **dict.fromkeys(_PLAIN, FunctionText.plain),
    llvm.FNegOp: FunctionText.negation,
    llvm.ICmpOp: FunctionText.compare_integers,
    llvm.FCmpOp: FunctionText.compare_floats,
    extension.FCmpOp: FunctionText.compare_lanes,
    llvm.ExtractValueOp: FunctionText.member,
    llvm.InsertValueOp: FunctionText.member,
    llvm.ShuffleVectorOp: FunctionText.shuffle,
    llvm.AllocaOp: FunctionText.alloca,
    llvm.LoadOp: FunctionText.load,
    llvm.StoreOp: FunctionText.store,
    extension.CmpXchgOp: FunctionText.compare_exchange,
    llvm.GEPOp: FunctionText.address,
    llvm.CallOp: FunctionText.call,
    extension.CallIndirectOp: FunctionText.call_indirect,
    llvm.CallIntrinsicOp: FunctionText.intrinsic,
    llvm.BrOp: FunctionText.jump,
    llvm.CondBrOp: FunctionText.branch,
    extension.SwitchOp: FunctionText.switch,
    llvm.ReturnOp: FunctionText.return_,
}
