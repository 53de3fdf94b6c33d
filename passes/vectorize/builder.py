"""Builds ops that work alike on scalars and on vectors of lanes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from xdsl.dialects import arith, scf, vector
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    VectorType,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.lanes import SCALAR_ONLY, LanewiseOp

INDEX = IndexType()
REASSOCIATE = arith.FastMathFlagsAttr(
    [arith.FastMathFlag.REASSOC, arith.FastMathFlag.NO_SIGNED_ZEROS]
)

_Op = TypeVar("_Op", bound=Operation)


def lane_count(type: Attribute) -> int | None:
    return type.element_count() if isa(type, VectorType) else None


def lane_type(type: Attribute) -> Attribute:
    return type.element_type if isa(type, VectorType) else type


def with_lanes(element: Attribute, lanes: int | None) -> Attribute:
    return element if lanes is None else VectorType(element, [lanes])


def integer_constant(value: SSAValue) -> int | None:
    op = value.owner
    if isinstance(op, arith.ConstantOp) and isa(op.value, IntegerAttr):
        return op.value.value.data
    return None


@dataclass
class LaneBuilder:
    """Adds ops to `block`, before `anchor` or at its end."""

    block: Block
    location: LocationAttr
    anchor: Operation | None = None

    @staticmethod
    def before(op: Operation) -> "LaneBuilder":
        assert op.parent is not None
        return LaneBuilder(op.parent, op.location, op)

    def inside(self, block: Block) -> "LaneBuilder":
        return LaneBuilder(block, self.location)

    def insert(self, op: _Op) -> _Op:
        op.location = self.location
        if self.anchor is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self.anchor)
        return op

    def emit(self, op: Operation) -> SSAValue:
        return self.insert(op).results[0]

    def apply(
        self,
        kind: type[Operation],
        *operands: SSAValue,
        element: Attribute | None = None,
        properties: Mapping[str, Attribute] | None = None,
    ) -> SSAValue:
        """An elementwise op, with lanes of type `element` or like those of the last operand."""
        lanes = lane_count(operands[-1].type)
        result = with_lanes(element or lane_type(operands[-1].type), lanes)
        if lanes is not None and kind.name in SCALAR_ONLY:
            return self.emit(LanewiseOp(kind.name, operands, result, properties or {}))
        return self.emit(
            kind.create(operands=operands, result_types=[result], properties=properties or {})
        )

    def constant(self, number: float, type: Attribute) -> SSAValue:
        element = lane_type(type)
        if isinstance(element, AnyFloat):
            attribute = FloatAttr(number, element)
        else:
            assert isa(element, IntegerType | IndexType)
            attribute = IntegerAttr(int(number), element)
        value = self.emit(arith.ConstantOp(attribute))
        lanes = lane_count(type)
        return value if lanes is None else self.broadcast(value, lanes)

    def index(self, number: int) -> SSAValue:
        return self.constant(number, INDEX)

    def sequence(self, numbers: Sequence[int], element: Attribute) -> SSAValue:
        assert isa(element, IntegerType | IndexType)
        type = VectorType(element, [len(numbers)])
        return self.emit(arith.ConstantOp(DenseIntOrFPElementsAttr.from_list(type, numbers)))

    def cast(self, value: SSAValue, element: Attribute) -> SSAValue:
        """Converts between `index` and an integer type, if the two differ."""
        if lane_type(value.type) == element:
            return value
        return self.apply(arith.IndexCastOp, value, element=element)

    def compare(self, predicate: str, left: SSAValue, right: SSAValue) -> SSAValue:
        if isinstance(lane_type(left.type), AnyFloat):
            kind, names = arith.CmpfOp, arith.CMPF_COMPARISON_OPERATIONS
        else:
            kind, names = arith.CmpiOp, arith.CMPI_COMPARISON_OPERATIONS
        properties = {"predicate": IntegerAttr(names.index(predicate), 64)}
        return self.apply(kind, left, right, element=i1, properties=properties)

    def select(self, condition: SSAValue, chosen: SSAValue, other: SSAValue) -> SSAValue:
        return self.apply(arith.SelectOp, condition, chosen, other)

    def broadcast(self, value: SSAValue, lanes: int) -> SSAValue:
        return self.emit(vector.BroadcastOp(value, VectorType(value.type, [lanes])))

    def extract(self, value: SSAValue, lane: SSAValue) -> SSAValue:
        return self.emit(
            vector.ExtractOp.build(
                operands=[value, [lane]],
                result_types=[lane_type(value.type)],
                properties={"static_position": DenseArrayBase.from_list(i64, [DYNAMIC_INDEX])},
            )
        )

    def with_lane(self, value: SSAValue, lane: SSAValue, element: SSAValue) -> SSAValue:
        return self.emit(
            vector.InsertOp.build(
                operands=[element, value, [lane]],
                result_types=[value.type],
                properties={"static_position": DenseArrayBase.from_list(i64, [DYNAMIC_INDEX])},
            )
        )

    def shuffle(self, low: SSAValue, high: SSAValue, lanes: Sequence[int]) -> SSAValue:
        result = VectorType(lane_type(low.type), [len(lanes)])
        mask = DenseArrayBase.from_list(i64, lanes)
        return self.emit(vector.ShuffleOp(low, high, mask, result_type=result))

    def reduce(
        self, kind: str, value: SSAValue, start: SSAValue | None = None, ordered: bool = False
    ) -> SSAValue:
        element = lane_type(value.type)
        free = isinstance(element, AnyFloat) and not ordered
        return self.emit(
            vector.ReductionOp.build(
                operands=[value, start],
                result_types=[element],
                properties={
                    "kind": vector.CombiningKindAttr([vector.CombiningKindFlag(kind)]),
                    "fastmath": REASSOCIATE if free else None,
                },
            )
        )

    def loop(
        self,
        bounds: Sequence[SSAValue],
        initial: Sequence[SSAValue],
        body: Callable[["LaneBuilder", SSAValue, Sequence[SSAValue]], Sequence[SSAValue]],
    ) -> scf.ForOp:
        """An `scf.for` over `(start, end, step)` that yields what `body` returns."""
        start, end, step = bounds
        block = Block(arg_types=[start.type, *(value.type for value in initial)])
        loop = self.insert(scf.ForOp(start, end, step, initial, block))
        inner = self.inside(block)
        inner.insert(scf.YieldOp(*body(inner, block.args[0], block.args[1:])))
        return loop

    def branch(
        self,
        condition: SSAValue,
        then: Callable[["LaneBuilder"], Sequence[SSAValue]],
        otherwise: Callable[["LaneBuilder"], Sequence[SSAValue]] = lambda _: (),
    ) -> Sequence[SSAValue]:
        regions: list[Region] = []
        results: Sequence[SSAValue] = ()
        for side in (then, otherwise):
            inner = self.inside(Block())
            results = side(inner)
            inner.insert(scf.YieldOp(*results))
            regions.append(Region(inner.block))
        types = [value.type for value in results]
        return self.insert(scf.IfOp(condition, types, regions[0], regions[1])).results
