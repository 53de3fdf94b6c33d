"""Emits the instructions of the `llvm` dialect that compute a value or touch memory."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    StringAttr,
    UnitAttr,
    VectorType,
    i1,
    i8,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.hints import isa

from silad.lowering.abi.records import Word
from silad.lowering.llvm.emit import extension
from silad.lowering.llvm.emit.types import (
    bits,
    is_integer,
    lanes,
    mangled,
    ptr,
    scalar_bytes,
    scalar_of,
    shaped_like,
)

Int = SSAValue | int
"""An integer that may be known while compiling. A bare one is an `i64` or like its partner."""

Properties = Mapping[str, Attribute]

_NONE: Properties = {}
STRICT = llvm.FastMathAttr(None)
WRAPS: Properties = {"overflowFlags": IntegerAttr(0, 32)}
NO_SIGNED_WRAP: Properties = {"overflowFlags": IntegerAttr(1, 32)}

_ONE_INDEX: Properties = {
    "rawConstantIndices": DenseArrayBase.from_list(i32, [llvm.GEP_USE_SSA_VAL]),
    "noWrapFlags": IntegerAttr(0, 32),
}


@cache
def segments(*sizes: int) -> Properties:
    return {"operandSegmentSizes": DenseArrayBase.from_list(i32, sizes)}


@cache
def _integer(value: int) -> Attribute:
    return IntegerAttr(value, 64)


@lru_cache(maxsize=4096)
def _fixed_index(index: int) -> Attribute:
    return DenseArrayBase.from_list(i32, [index])


@cache
def alias_class(name: str | None) -> Properties:
    return {} if name is None else {extension.ALIAS_CLASS: StringAttr(name)}


def _literal(values: Sequence[float], type: Attribute) -> Attribute:
    scalar = scalar_of(type)
    if isa(scalar, IntegerType):
        integers = [IntegerAttr(int(value), scalar, truncate_bits=True) for value in values]
        if lanes(type) is None:
            return integers[0]
        data = [integer.value.data for integer in integers]
        return DenseIntOrFPElementsAttr.from_list(VectorType(scalar, [len(data)]), data)
    assert isa(scalar, AnyFloat)
    if lanes(type) is None:
        return FloatAttr(float(values[0]), scalar)
    floats = [float(value) for value in values]
    return DenseIntOrFPElementsAttr.from_list(VectorType(scalar, [len(floats)]), floats)


class Instructions:
    """Appends ops to `block`, and constants and stack slots to the function's `prologue`."""

    def __init__(self, prologue: Block, location: LocationAttr | None):
        self.prologue = prologue
        self.block = prologue
        self.location = location
        self._constants: dict[tuple[str, Attribute], SSAValue] = {}

    def insert(
        self,
        kind: type[Operation],
        operands: Sequence[SSAValue] = (),
        result: Attribute | None = None,
        properties: Properties = _NONE,
        attributes: Properties = _NONE,
        successors: Sequence[Block] = (),
        block: Block | None = None,
    ) -> Operation:
        op = kind.create(
            operands=operands,
            result_types=() if result is None else (result,),
            properties=properties,
            attributes=attributes,
            successors=successors,
            location=self.location,
        )
        (self.block if block is None else block).add_op(op)
        return op

    def emit(
        self,
        kind: type[Operation],
        operands: Sequence[SSAValue],
        result: Attribute,
        properties: Properties = _NONE,
    ) -> SSAValue:
        return self.insert(kind, operands, result, properties).results[0]

    def literal(self, values: Sequence[float], type: Attribute) -> SSAValue:
        """A scalar or vector constant, given lane by lane."""
        key = (repr(values), type)
        if (found := self._constants.get(key)) is None:
            value = {"value": _literal(values, type)}
            op = self.insert(llvm.ConstantOp, (), type, value, block=self.prologue)
            found = self._constants[key] = op.results[0]
        return found

    def constant(self, value: float, type: Attribute = i64) -> SSAValue:
        return self.literal([value] * (lanes(type) or 1), type)

    def zero(self, type: Attribute) -> SSAValue:
        if type != ptr:
            return self.constant(0, type)
        if (found := self._constants.get(("zero", type))) is None:
            op = self.insert(llvm.ZeroOp, (), type, block=self.prologue)
            found = self._constants["zero", type] = op.results[0]
        return found

    def value(self, x: SSAValue | float, type: Attribute = i64) -> SSAValue:
        if isinstance(x, SSAValue):
            return x
        return self.zero(ptr) if type is ptr else self.constant(x, type)

    def _pair(self, x: SSAValue | float, y: SSAValue | float) -> tuple[SSAValue, SSAValue]:
        """Both as values. A number takes the type of its partner."""
        if isinstance(x, SSAValue):
            type = x.type
        elif isinstance(y, SSAValue):
            type = y.type
        else:
            type = i64
        return self.value(x, type), self.value(y, type)

    def binary(
        self,
        kind: type[Operation],
        x: SSAValue | float,
        y: SSAValue | float,
        properties: Properties = _NONE,
    ) -> SSAValue:
        operands = self._pair(x, y)
        return self.emit(kind, operands, operands[0].type, properties)

    def add(self, x: Int, y: Int, flags: Properties = WRAPS) -> SSAValue:
        return self.binary(llvm.AddOp, x, y, flags)

    def sub(self, x: Int, y: Int, flags: Properties = WRAPS) -> SSAValue:
        return self.binary(llvm.SubOp, x, y, flags)

    def mul(self, x: Int, y: Int, flags: Properties = WRAPS) -> SSAValue:
        return self.binary(llvm.MulOp, x, y, flags)

    def both(self, x: Int, y: Int) -> SSAValue:
        """Bitwise `and`."""
        return self.binary(llvm.AndOp, x, y)

    def either(self, x: Int, y: Int) -> SSAValue:
        """Bitwise `or`."""
        return self.binary(llvm.OrOp, x, y)

    def shift_left(self, x: Int, y: Int) -> SSAValue:
        return self.binary(llvm.ShlOp, x, y, WRAPS)

    def shift_right(self, x: Int, y: Int) -> SSAValue:
        return self.binary(llvm.LShrOp, x, y)

    def invert(self, x: SSAValue) -> SSAValue:
        return self.binary(llvm.XOrOp, x, -1)

    def sum(self, x: Int, y: Int) -> Int:
        """`x + y` for extents and offsets, which never wrap, and are often known."""
        if isinstance(x, int) and isinstance(y, int):
            return x + y
        if x == 0:
            return y
        if y == 0:
            return x
        return self.add(x, y, NO_SIGNED_WRAP)

    def product(self, *factors: Int) -> Int:
        """The product of extents and strides, which never wraps, and is often known."""
        result: Int = 1
        for x in factors:
            if isinstance(result, int) and isinstance(x, int):
                result *= x
            elif x != 1:
                result = x if result == 1 else self.mul(result, x, NO_SIGNED_WRAP)
        return result

    def compare(self, predicate: str, x: Int, y: Int) -> SSAValue:
        lhs, rhs = self._pair(x, y)
        if lhs.type == ptr:
            lhs, rhs = self.address(lhs), self.address(rhs)
        properties = {"predicate": _integer(llvm.ICmpPredicateFlag(predicate).to_int())}
        return self.emit(llvm.ICmpOp, (lhs, rhs), shaped_like(lhs.type, i1), properties)

    def compare_floats(self, predicate: str, x: SSAValue, y: SSAValue | float) -> SSAValue:
        operands = self._pair(x, y)
        if lanes(x.type):
            properties = {"predicate": StringAttr(predicate)}
            return self.emit(extension.FCmpOp, operands, shaped_like(x.type, i1), properties)
        code = _integer(llvm.FCmpPredicateFlag(predicate).to_int())
        return self.emit(llvm.FCmpOp, operands, i1, {"predicate": code})

    def select(self, condition: SSAValue, x: SSAValue | float, y: SSAValue | float) -> SSAValue:
        lhs, rhs = self._pair(x, y)
        kind = extension.SelectOp if lanes(condition.type) else llvm.SelectOp
        return self.emit(kind, (condition, lhs, rhs), lhs.type)

    def resize(self, x: SSAValue, type: Attribute, signed: bool = True) -> SSAValue:
        """An integer at another width."""
        if bits(x.type) == bits(type):
            return x
        if bits(x.type) > bits(type):
            return self.emit(llvm.TruncOp, (x,), type, {"overflowFlags": llvm.OverflowAttr(None)})
        return self.emit(llvm.SExtOp if signed else llvm.ZExtOp, (x,), type)

    def reinterpret(self, x: SSAValue, type: Attribute) -> SSAValue:
        """The low bits of each lane as another type, which may be wider or narrower."""
        if x.type == type:
            return x
        source, target = (shaped_like(type, IntegerType(bits(t))) for t in (x.type, type))
        if not is_integer(x.type):
            x = self.emit(llvm.BitcastOp, [x], source)
        x = self.resize(x, target, signed=False)
        return x if is_integer(type) else self.emit(llvm.BitcastOp, [x], type)

    def address(self, pointer: SSAValue) -> SSAValue:
        return self.emit(llvm.PtrToIntOp, (pointer,), i64)

    def intrinsic(
        self,
        name: str,
        operands: Sequence[SSAValue],
        result: Attribute | None,
        overloads: Sequence[Attribute],
        flags: llvm.FastMathAttr = STRICT,
        alias: str | None = None,
    ) -> Operation:
        full_name = StringAttr(".".join(["llvm", name, *map(mangled, overloads)]))
        properties = {"intrin": full_name, "fastmathFlags": flags, **segments(len(operands), 0)}
        return self.insert(llvm.CallIntrinsicOp, operands, result, properties, alias_class(alias))

    def apply(self, name: str, *operands: SSAValue, flags: llvm.FastMathAttr = STRICT) -> SSAValue:
        """An intrinsic whose result is of its first operand's type."""
        type = operands[0].type
        return self.intrinsic(name, operands, type, (type,), flags).results[0]

    def with_overflow(self, name: str, x: Int, y: Int) -> tuple[SSAValue, SSAValue]:
        """The result of `sadd`, `umul` and their kin, and whether it overflowed."""
        operands = self._pair(x, y)
        type = operands[0].type
        pair = llvm.LLVMStructType.from_type_list([type, shaped_like(type, i1)])
        call = self.intrinsic(f"{name}.with.overflow", operands, pair, (type,))
        result, overflow = self.unpack(call.results[0])
        return result, overflow

    def pack(self, values: Sequence[SSAValue]) -> SSAValue:
        type = llvm.LLVMStructType.from_type_list([value.type for value in values])
        result = self.emit(llvm.UndefOp, (), type)
        for index, value in enumerate(values):
            position = {"position": DenseArrayBase.from_list(i64, [index])}
            result = self.emit(llvm.InsertValueOp, (result, value), type, position)
        return result

    def unpack(self, struct: SSAValue) -> list[SSAValue]:
        assert isinstance(struct.type, llvm.LLVMStructType)
        return [
            self.emit(
                llvm.ExtractValueOp,
                (struct,),
                type,
                {"position": DenseArrayBase.from_list(i64, [index])},
            )
            for index, type in enumerate(struct.type.types)
        ]

    def lane(self, vector: SSAValue, index: Int) -> SSAValue:
        operands = (vector, self.value(index))
        return self.emit(extension.ExtractElementOp, operands, scalar_of(vector.type))

    def with_lane(self, vector: SSAValue, index: Int, value: SSAValue) -> SSAValue:
        return self.emit(llvm.InsertElementOp, (vector, value, self.value(index)), vector.type)

    def shuffle(self, x: SSAValue, y: SSAValue, mask: Sequence[int]) -> SSAValue:
        type = VectorType(scalar_of(x.type), [len(mask)])
        properties = {"mask": DenseArrayBase.from_list(i32, mask)}
        return self.emit(llvm.ShuffleVectorOp, (x, y), type, properties)

    def splat(self, scalar: SSAValue, type: Attribute) -> SSAValue:
        if (count := lanes(type)) is None:
            return scalar
        first = self.with_lane(self.zero(type), 0, scalar)
        return self.shuffle(first, first, [0] * count)

    def offset(
        self, pointer: SSAValue, index: Int, element: Attribute = i8, inbounds: bool = True
    ) -> SSAValue:
        if index == 0:
            return pointer
        properties = {**_ONE_INDEX, "elem_type": element}
        if inbounds:
            properties["inbounds"] = UnitAttr()
        if isinstance(index, int) and 0 < index < 1 << 31:
            properties["rawConstantIndices"] = _fixed_index(index)
            return self.emit(llvm.GEPOp, (pointer,), ptr, properties)
        return self.emit(llvm.GEPOp, (pointer, self.value(index)), ptr, properties)

    def stack(self, size: int, alignment: int = 16) -> SSAValue:
        """Bytes that live as long as the function's frame."""
        properties = {"elem_type": i8, "alignment": _integer(alignment)}
        count = (self.constant(size),)
        return self.insert(llvm.AllocaOp, count, ptr, properties, block=self.prologue).results[0]

    def load(self, pointer: SSAValue, type: Attribute, alias: str | None = None) -> SSAValue:
        stored = _in_memory(type)
        properties = {"alignment": _integer(min(8, scalar_bytes(type)))}
        value = self.insert(llvm.LoadOp, (pointer,), stored, properties, alias_class(alias))
        return value.results[0] if stored is type else self.resize(value.results[0], type)

    def store(self, pointer: SSAValue, value: SSAValue, alias: str | None = None) -> None:
        if (stored := _in_memory(value.type)) is not value.type:
            value = self.resize(value, stored, signed=False)
        properties = {"alignment": _integer(min(8, scalar_bytes(value.type)))}
        self.insert(llvm.StoreOp, (value, pointer), None, properties, alias_class(alias))

    def get(self, record: SSAValue, word: Word) -> SSAValue:
        pointer = self.offset(record, word.offset, inbounds=word.offset > 0)
        return self.load(pointer, ptr if word.is_pointer else i64, word.name)

    def set(self, record: SSAValue, word: Word, value: Int) -> None:
        pointer = self.offset(record, word.offset, inbounds=word.offset > 0)
        self.store(pointer, self.value(value, ptr if word.is_pointer else i64), word.name)

    def increase(self, record: SSAValue, word: Word, amount: Int) -> SSAValue:
        total = self.add(self.get(record, word), amount)
        self.set(record, word, total)
        return total

    def compare_exchange(self, cell: SSAValue, expected: SSAValue, new: SSAValue) -> list[SSAValue]:
        """Atomic. Gives what the cell held, and whether that was `expected` and is replaced."""
        outcome = llvm.LLVMStructType.from_type_list([expected.type, i1])
        return self.unpack(self.emit(extension.CmpXchgOp, (cell, expected, new), outcome))

    def clear(self, pointer: SSAValue, size: Int) -> None:
        operands = (pointer, self.zero(i8), self.value(size), self.zero(i1))
        self.intrinsic("memset", operands, None, (ptr, i64))

    def move(self, target: SSAValue, source: SSAValue, size: Int) -> None:
        operands = (target, source, self.value(size), self.zero(i1))
        self.intrinsic("memmove", operands, None, (ptr, ptr, i64))


def _in_memory(type: Attribute) -> Attribute:
    """Each integer takes whole bytes, where LLVM would pack the lanes of a mask."""
    width = 8 * scalar_bytes(type)
    if bits(type) != width and is_integer(type):
        return shaped_like(type, IntegerType(width))
    return type
