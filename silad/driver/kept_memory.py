"""What each op of a derivative keeps for the reverse sweep, and how many bytes that takes."""

from dataclasses import dataclass
from math import ceil, prod

from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ComplexType,
    FixedBitwidthType,
    MemRefType,
    StridedLayoutAttr,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.segments import OpenSegmentOp
from ad_dialect.tape import OwnOp, WriteOp
from ad_dialect.traits import allocates
from silad.driver.source_lines import Line, line_of, maker_of
from silad.lowering.abi.records import WORD, Object
from silad.lowering.abi.segment_records import Mark, Segment
from silad.lowering.llvm.runtime import pool, slabs
from silad.passes.analysis.constants import integer
from silad.passes.autodiff.derive.local_tapes import is_tape_buffer

_DESCRIPTOR_POINTERS = 2
_OWNING = 2 * WORD
"""What a tape needs to remember something that it must free."""


@dataclass(frozen=True)
class Kept:
    line: Line
    what: str
    """The type of a taped value or of a buffer, or a few words."""

    bytes: int
    """As the runtime takes them, with its headers and rounding."""

    more: str | None = None
    """What comes on top, and is known only at run time."""


def _element_bytes(type: Attribute) -> int:
    if isa(type, VectorType):
        return type.element_count() * _element_bytes(type.element_type)
    if isa(type, ComplexType):
        return 2 * _element_bytes(type.element_type)
    return type.size if isinstance(type, FixedBitwidthType) else WORD


def _cell_bytes(type: Attribute) -> int:
    """A value takes one cell. A memref's descriptor or a wide vector takes more beside it."""
    if isa(type, MemRefType):
        unknown = type.get_shape().count(DYNAMIC_INDEX)
        if isinstance(layout := type.layout, StridedLayoutAttr):
            unknown += [layout.get_offset(), *layout.get_strides()].count(None)
        return WORD * (1 + _DESCRIPTOR_POINTERS + unknown)
    cells = ceil(_element_bytes(type) / WORD)
    return WORD if cells <= 1 else WORD * (1 + cells)


def _origin(value: SSAValue, user: Operation) -> Line:
    maker = maker_of(value)
    # A parameter, or the constant that records which way a branch went, counts where it is written.
    if maker is None or isinstance(maker, func.FuncOp | arith.ConstantOp):
        return line_of(user)
    return line_of(maker)


def whole_buffer(line: Line, type: Attribute, extra: int = 0) -> Kept:
    if not isa(type, MemRefType | TensorType):
        return Kept(line, "an inner tape", extra, "all that the inner tape keeps")
    size, what = _element_bytes(type.element_type), f"a whole {type}"
    if DYNAMIC_INDEX in type.get_shape():
        return Kept(line, what, extra + pool.footprint(0), f"{size} bytes for each element")
    return Kept(line, what, extra + pool.footprint(size * prod(type.get_shape())))


def _elements(size: SSAValue) -> str:
    stride = integer(size.owner.rhs) if isinstance(size.owner, arith.MuliOp) else None
    return "the object's contents" if stride is None else f"{stride} bytes for each element"


def _object(op: rt.PinOp | rt.KeepOp) -> Kept:
    line, maker, header = _origin(op.object, op), op.object.owner, _OWNING + Object.SIZE
    if not isinstance(maker, rt.AllocOp):
        return Kept(line, "an object", header, "the object's contents")
    if maker.apart is not None and isinstance(op, rt.PinOp) and op.contents is None:
        return Kept(line, "an object's header", header)
    if (size := integer(maker.size)) is None:
        return Kept(line, "an object", header, _elements(maker.size))
    return Kept(line, "an object", _OWNING + slabs.footprint(Object.SIZE + size))


def _comes_first(op: Operation) -> bool:
    """Whether the function has made no object before this."""
    earlier = op
    while (earlier := earlier.prev_op) is not None:
        makes_one = allocates(earlier) and rt.ref in earlier.result_types
        if makes_one or earlier.regions or isinstance(earlier, func.CallOp):
            return False
    return isinstance(op.parent_op(), func.FuncOp)


def kept_by(op: Operation) -> tuple[Kept, SSAValue] | None:
    """With it comes the tape that keeps it, or the buffer that stands for one."""
    match op:
        case WriteOp(value=value):
            return Kept(_origin(value, op), str(value.type), _cell_bytes(value.type)), op.tape
        case memref.StoreOp(value=value) if is_tape_buffer(op.memref):
            return Kept(_origin(value, op), str(value.type), _element_bytes(value.type)), op.memref
        case OwnOp():
            return whole_buffer(line_of(op), op.resource.type, _OWNING), op.tape
        case rt.PinOp() | rt.KeepOp():
            return _object(op), op.tape
        case rt.HoldLivingOp() if not _comes_first(op):
            return Kept(line_of(op), "living objects", 0, "each object that is alive here"), op.tape
        case rt.HoldOp():
            return Kept(line_of(op), "dead objects", 0, "every object, and its shadow"), op.tape
        case OpenSegmentOp():
            size = _OWNING + slabs.footprint(Segment.MARKS + Mark.SIZE)
            return Kept(line_of(op), "a checkpoint", size, "a copy of the state"), op.tape
        case _:
            return None
