"""Sums of products over buffers: products of matrices, in any layout, and convolutions."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    DenseArrayBase,
    DictionaryAttr,
    Float32Type,
    Float64Type,
    IntegerAttr,
    MemRefType,
    StringAttr,
    UnitAttr,
    i64,
)
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    traits_def,
)
from xdsl.utils.exceptions import VerifyException

from ad_dialect.traits import Reads, Writes

_Buffer = MemRefType[Float32Type | Float64Type]
_FACTORS = ("lhs", "rhs")


class Step(NamedTuple):
    """How a product joins its sum. By default in any order, and perhaps in one rounding."""

    ordered: bool = False
    """The terms come in order, and each product and each sum is rounded."""
    tangent: int | None = None
    """Which factor is the tangent, if the product is an `ad.scale` that tests for zero."""
    scale: DictionaryAttr | None = None
    """The properties of that `ad.scale`, if it has any."""
    add: DictionaryAttr | None = None
    """The properties of the `ad.add` that takes the product, if it has any."""

    def swapped(self) -> "Step":
        """For the factors in the other order."""
        return self if self.tangent is None else self._replace(tangent=1 - self.tangent)


Axes = tuple[int | None, int | None, int | None]
"""The axis of `lhs`, of `rhs` and of `out` along which a loop runs, for those that have one."""


@irdl_op_definition
class ContractOp(IRDLOperation):
    """
    Adds `lhs[batch, row, term] * rhs[batch, term, column]` to `out[batch, row, column]`. Each of
    these four is any number of axes, of which `batch` says the first and the ranks tell the others.
    No axis is empty, and `out` shares no cell with a factor.

    A view may repeat cells, as the windows of a convolution do. Indices of `out` lead to one cell
    only if they agree outside its `overlapping` axes. With `overwrites`, the sums start from zero.

    With `ordered`, terms are added one by one in row-major order, and each product is rounded.
    With `tangent`, which names a factor, a product is an `ad.scale` with the properties `scale`.
    With `add`, a sum is an `ad.add` with those properties.
    """

    name = "ad.contract"
    lhs = operand_def(_Buffer)
    rhs = operand_def(_Buffer)
    out = operand_def(_Buffer)
    batch = prop_def(IntegerAttr[I64])
    overlapping = opt_prop_def(DenseArrayBase[I64])
    overwrites = opt_prop_def(UnitAttr)
    ordered = opt_prop_def(UnitAttr)
    tangent = opt_prop_def(StringAttr)
    scale = opt_prop_def(DictionaryAttr)
    add = opt_prop_def(DictionaryAttr)
    traits = traits_def(Reads(0), Reads(1), Reads(2), Writes(2))
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$lhs `,` $rhs `into` $out `batch` $batch attr-dict"
        " `:` type($lhs) `,` type($rhs) `,` type($out)"
    )

    def __init__(
        self,
        buffers: Sequence[SSAValue],
        batch: int,
        step: Step,
        overlapping: Sequence[int] = (),
        overwrites: bool = False,
    ):
        super().__init__(
            operands=buffers,
            properties={
                "batch": IntegerAttr(batch, 64),
                "overlapping": DenseArrayBase.from_list(i64, overlapping) if overlapping else None,
                "overwrites": UnitAttr() if overwrites else None,
                "ordered": UnitAttr() if step.ordered else None,
                "tangent": None if step.tangent is None else StringAttr(_FACTORS[step.tangent]),
                "scale": step.scale,
                "add": step.add,
            },
        )

    @property
    def step(self) -> Step:
        tangent = None if self.tangent is None else _FACTORS.index(self.tangent.data)
        return Step(self.ordered is not None, tangent, self.scale, self.add)

    @property
    def overlapping_axes(self) -> Sequence[int]:
        return () if self.overlapping is None else self.overlapping.get_values()

    @property
    def types(self) -> Sequence[_Buffer]:
        return cast(Sequence[_Buffer], self.operand_types)

    def groups(self) -> tuple[list[Axes], list[Axes], list[Axes], list[Axes]]:
        """The loops over the batch, the rows, the columns and the terms."""
        batch = self.batch.value.data
        lhs, rhs, out = (type.get_num_dims() - batch for type in self.types)
        rows = (lhs + out - rhs) // 2
        terms, columns = lhs - rows, out - rows
        return (
            [(i, i, i) for i in range(batch)],
            [(batch + i, None, batch + i) for i in range(rows)],
            [(None, batch + terms + i, batch + rows + i) for i in range(columns)],
            [(batch + rows + i, batch + i, None) for i in range(terms)],
        )

    def verify_(self) -> None:
        if len({type.element_type for type in self.types}) != 1:
            raise VerifyException("the buffers must have one type of element")
        loops = [loop for group in self.groups() for loop in group]
        for operand, type in enumerate(self.types):
            axes = sorted(axis for loop in loops if (axis := loop[operand]) is not None)
            if axes != list(range(type.get_num_dims())):
                raise VerifyException("the ranks do not fit a batch, rows, columns and terms")
        shapes = [type.get_shape() for type in self.types]
        for loop in loops:
            sizes = {shape[axis] for shape, axis in zip(shapes, loop) if axis is not None}
            if len(sizes - {DYNAMIC_INDEX}) > 1 or 0 in sizes:
                raise VerifyException("the extents of a loop must agree, and not be zero")
        if self.tangent is not None and self.tangent.data not in _FACTORS:
            raise VerifyException('the tangent must be "lhs" or "rhs"')
        if self.overlapping and (self.ordered or self.overwrites):
            raise VerifyException("overlapping sums are neither ordered nor overwritten")
        if self.ordered and (self.tangent or self.add):
            raise VerifyException("sums of tangents are not ordered")


OPS = (ContractOp,)
