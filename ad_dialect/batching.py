"""
Ops that ask for many calls of a `func.func` on numbers and tensors. The `ad-batch` pass answers.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import (
    DenseArrayBase,
    FlatSymbolRefAttrConstr,
    IndexType,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    var_operand_def,
    var_result_def,
)
from xdsl.utils.exceptions import VerifyException

_CALL = "$callee `(` $arguments `)`"
_TYPES = "attr-dict `:` `(` type($arguments) `)` `->` `(` type($outputs) `)`"

_UNMAPPED = -1


class ManyCallsOp(IRDLOperation):
    """Each result is a tensor of what the calls give."""

    callee = prop_def(FlatSymbolRefAttrConstr)
    outputs = var_result_def(TensorType)


@irdl_op_definition
class BatchOp(ManyCallsOp):
    """
    Calls a function for each index along the `axes` of its arguments, whose extents must agree. An
    argument whose axis is -1 goes to each call whole. The results are stacked along a first axis.
    """

    name = "ad.batch"
    arguments = var_operand_def()
    axes = prop_def(DenseArrayBase.constr(i64))
    assembly_format = f"{_CALL} `axes` $axes {_TYPES}"

    def __init__(
        self,
        callee: str,
        arguments: Sequence[SSAValue],
        axes: Sequence[int | None],
        result_types: Sequence[Attribute],
    ):
        numbers = DenseArrayBase.from_list(i64, [_UNMAPPED if a is None else a for a in axes])
        super().__init__(
            operands=[arguments],
            result_types=[result_types],
            properties={"callee": SymbolRefAttr(callee), "axes": numbers},
        )

    @property
    def mapped(self) -> dict[int, int]:
        """The axis of each argument that has one, by its position."""
        return {i: axis for i, axis in enumerate(self.axes.get_values()) if axis != _UNMAPPED}

    def verify_(self) -> None:
        if len(self.axes) != len(self.arguments) or not self.mapped:
            raise VerifyException("expected an axis for each argument, and not all of them -1")
        for position, axis in self.mapped.items():
            type = self.arguments[position].type
            if not isinstance(type, TensorType) or not 0 <= axis < type.get_num_dims():
                raise VerifyException(f"argument {position} is no tensor with an axis {axis}")


@irdl_op_definition
class MatrixOp(ManyCallsOp):
    """
    The matrix of a function that is linear in its last parameter, a tensor: its results for each
    tensor that has a single one among zeros. `extents` are those that the parameter's type leaves
    open. Its axes follow those of each result or, if `transposed`, come before them.
    """

    name = "ad.matrix"
    arguments = var_operand_def()
    extents = var_operand_def(IndexType)
    transposed = opt_prop_def(UnitAttr)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        f"(`transposed` $transposed^)? {_CALL} (`extents` `(` $extents^ `)`)? {_TYPES}"
    )

    def __init__(
        self,
        callee: str,
        arguments: Sequence[SSAValue],
        extents: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        *,
        transposed: bool,
    ):
        flag = UnitAttr() if transposed else None
        super().__init__(
            operands=[arguments, extents],
            result_types=[result_types],
            properties={"callee": SymbolRefAttr(callee), "transposed": flag},
        )


OPS = (BatchOp, MatrixOp)
