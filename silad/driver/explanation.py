"""What the gradient of a function differentiates and what it tapes, by line of source."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, StridedLayoutAttr, VectorType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa

from ad_dialect.cfg import components, is_cycle
from ad_dialect.diagnostics import positions
from ad_dialect.requests import VJPOp
from ad_dialect.tape import OwnOp, WriteOp
from silad.driver.compiled import ENTRY
from silad.driver.unit import Unit
from silad.lowering.llvm.emit.types import size_of
from silad.passes.analysis.channels import channels, forwarded
from silad.passes.analysis.symbols import Symbols
from silad.passes.autodiff.derive.program import Configuration, Derivation
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.differentiation import differentiate
from silad.plans.steps import Target

_CELL_BYTES = 8
_DESCRIPTOR_POINTERS = 2


class Line(NamedTuple):
    file: str
    number: int


@dataclass(frozen=True)
class Taped:
    line: Line
    type: str

    bytes: int | None
    """`None` for a buffer that the tape keeps, whose size is known only at run time."""

    loop: Line | None
    """The innermost loop around it in its function."""


@dataclass
class Explanation:
    active: dict[Line, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The names of the operations on each line that have a derivative."""

    flows: set[tuple[Line, Line]] = field(default_factory=set[tuple[Line, Line]])
    """From the line that makes an active value to a line that uses it."""

    taped: list[Taped] = field(default_factory=list[Taped])


def _line(op: Operation) -> Line:
    """In the Swift source, where SIL has positions for it."""
    places = positions(op) or ["<unknown>:0:0"]
    swift = [place for place in places if place.rsplit(":", 2)[0].endswith(".swift")]
    file, number, _ = (swift or places)[0].rsplit(":", 2)
    return Line(file, int(number))


def _owner(value: SSAValue) -> Operation | None:
    return value.owner.parent_op() if isinstance(value.owner, Block) else value.owner


def _origin(write: WriteOp) -> Line:
    """Where a taped value is made."""
    maker = _owner(write.value)
    # A parameter, or the constant that records which way a branch went, counts where it is written.
    if maker is None or isinstance(maker, func.FuncOp | arith.ConstantOp):
        return _line(write)
    return _line(maker)


def _value_flows(op: Operation) -> Iterator[tuple[SSAValue, Operation | None]]:
    """Each operand, and the operation that receives it."""
    if not op.has_trait(IsTerminator):
        yield from ((operand, op) for operand in op.operands)
    elif op.successors:
        for block, operands in zip(op.successors, forwarded(op)):
            for argument, operand in zip(block.args, operands):
                yield from ((operand, use.operation) for use in argument.uses)
    elif (parent := op.parent_op()) and channels(parent):
        yield from ((operand, parent) for operand in op.operands)


def _note_activity(activity: Activity, explanation: Explanation) -> None:
    for op in activity.facts.body_of:
        if not activity.needs_linearizing(op):
            continue
        if not op.has_trait(IsTerminator):
            explanation.active[_line(op)].add(op.name)
        for value, user in _value_flows(op):
            if user and (maker := _owner(value)) and activity.is_active(value):
                explanation.flows.add((_line(maker), _line(user)))


def _activity(module: ModuleOp) -> Activity:
    """That of the entry point's request, once any requests that it reaches are resolved."""
    entry = Symbols(module).functions[ENTRY]
    request = next(op for op in entry.walk() if isinstance(op, VJPOp))
    entry.detach()
    differentiate(module)
    module.body.block.add_op(entry)
    chosen = Configuration(
        request.function_name, request.parameter_indices, request.result_indices, distinct=True
    )
    return Derivation(Symbols(module), chosen, request, reverse=True).activity


class _Loops:
    def __init__(self) -> None:
        self._headers: dict[Region, dict[Block, Operation | None]] = {}

    def _cycle_header(self, block: Block, region: Region) -> Operation | None:
        if region not in self._headers:
            self._headers[region] = {
                member: blocks[0].last_op
                for blocks in components(region)
                if is_cycle(blocks)
                for member in blocks
            }
        return self._headers[region].get(block)

    def around(self, op: Operation) -> Line | None:
        while (block := op.parent) and (region := block.parent) and (parent := region.parent):
            if header := self._cycle_header(block, region):
                return _line(header)
            if isinstance(parent, scf.ForOp | scf.WhileOp):
                return _line(parent)
            if isinstance(parent, func.FuncOp):
                break
            op = parent
        return None


def _bytes(type: Attribute) -> int:
    """A value takes one cell. A memref's descriptor or a wide vector takes more beside it."""
    if isa(type, MemRefType):
        unknown = type.get_shape().count(DYNAMIC_INDEX)
        if isinstance(layout := type.layout, StridedLayoutAttr):
            unknown += [layout.get_offset(), *layout.get_strides()].count(None)
        return _CELL_BYTES * (1 + _DESCRIPTOR_POINTERS + unknown)
    if isa(type, VectorType):
        cells = ceil(type.element_count() * size_of(type.element_type) / _CELL_BYTES)
        if cells > 1:
            return _CELL_BYTES * (1 + cells)
    return _CELL_BYTES


def explain(unit: Unit, target: Target) -> Explanation:
    """`target` is a gradient."""
    explanation, loops = Explanation(), _Loops()
    for op in unit.build_for_reading(target, "lowered").module.walk():
        if isinstance(op, WriteOp):
            type = op.value.type
            explanation.taped.append(Taped(_origin(op), str(type), _bytes(type), loops.around(op)))
        elif isinstance(op, OwnOp):
            explanation.taped.append(
                Taped(_line(op), str(op.resource.type), None, loops.around(op))
            )
    module = unit.build_for_reading(target, "simplified", for_python=True).module
    with unit.reporting(target):
        _note_activity(_activity(module), explanation)
    return explanation
