"""What the lowerings of linear algebra share: stacks of matrices, and checks of custom calls."""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import TypeVar

from xdsl.dialects.builtin import ComplexType, IntegerAttr, TensorType, f32, f64, i32
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import part_of
from silad.mlir_dialects.stablehlo.library import CustomCallOp
from silad.mlir_dialects.stablehlo.types import element, shape
from silad.passes.expansions.indexing import allocate, shape_of, write
from silad.passes.expansions.tensor import Window, extract_slice, insert_slice
from silad.passes.routines.library import Site, Values
from silad.passes.stablehlo.arrays import Array
from silad.passes.stablehlo.storage import exported, imported, reshaped
from silad.passes.stablehlo.walk import Walk

T = TypeVar("T")

_PRECISIONS: Mapping[str, Attribute] = {
    "s": f32,
    "d": f64,
    "c": ComplexType(f32),
    "z": ComplexType(f64),
}


def _window(stack: SSAValue, position: SSAValue) -> Window:
    sizes = shape_of(stack.type)[1:]
    return [position, *[0] * len(sizes)], [1, *sizes], [1] * (1 + len(sizes))


def for_each_matrix(
    op: Operation,
    walk: Walk,
    body: Callable[[Site, Values], Values],
    operands: Sequence[SSAValue] | None = None,
) -> list[Array]:
    """The last operand is a stack of matrices. For a status, `body` gives a number."""
    operands = op.operands if operands is None else operands
    emit, batch = walk.emit, shape(operands[-1])[:-2]

    def stack_type(value: SSAValue) -> TensorType:
        return TensorType(element(value), (prod(batch), *shape(value)[len(batch) :]))

    stacks: list[SSAValue] = []
    for operand in operands:
        type = stack_type(operand)
        stacks.append(exported(emit, reshaped(emit, walk.array(operand), type.get_shape()), type))

    def step(emit: Emitter, position: SSAValue, outputs: Values) -> Values:
        matrices = [
            extract_slice(emit, s, _window(s, position), TensorType(element(s), shape(s)[1:]))
            for s in stacks
        ]
        return [
            insert_slice(emit, part, output, _window(output, position))
            if isinstance(part.type, TensorType)
            else write(emit, part, output, [position])
            for part, output in zip(body(walk.site.at(emit), matrices), outputs, strict=True)
        ]

    blanks = [allocate(emit, stack_type(result), ()) for result in op.results]
    outputs = emit.loop(emit.index(0), emit.index(prod(batch)), step, blanks).results
    return [reshaped(emit, imported(emit, x), shape(r)) for x, r in zip(outputs, op.results)]


class LapackCall:
    """Checks a custom call, which its op's verifier knows nothing about."""

    def __init__(
        self, op: CustomCallOp, operands: int, options: Sequence[str], main: int = 0
    ) -> None:
        """The operand `main` is the stack of matrices whose extents the others follow."""
        self._op = op
        self.element = _PRECISIONS[op.target.removeprefix("lapack_")[0]]
        has_matrices = len(op.operands) == operands and len(shape(op.operands[main])) >= 2
        self.require(has_matrices, "other operands")
        self.require(set(op.configuration) == set(options), f"the options {list(options)}")
        *self.batch, self.rows, self.columns = shape(op.operands[main])

    def require(self, holds: bool, what: str) -> None:
        if not holds:
            raise compile_error(self._op, f"the custom call '{self._op.target}' needs {what}")

    def require_unused(self, results: Sequence[SSAValue]) -> None:
        """For what LAPACK leaves in its working space."""
        self.require(not any(result.uses for result in results), "its scratch results unused")

    def option(self, name: str, meanings: Mapping[str, T]) -> T:
        """LAPACK's options are letters."""
        given = self._op.configuration[name]
        codes = {ord(letter): meaning for letter, meaning in meanings.items()}
        code = given.value.data if isinstance(given, IntegerAttr) else 0
        self.require(code in codes, f"one of {', '.join(meanings)} for '{name}'")
        return codes[code]

    def matrices(self, rows: int, columns: int) -> TensorType:
        return TensorType(self.element, (*self.batch, rows, columns))

    def vectors(self, size: int, *, real: bool = False) -> TensorType:
        return TensorType(part_of(self.element) if real else self.element, (*self.batch, size))

    def integers(self, *sizes: int) -> TensorType:
        return TensorType(i32, (*self.batch, *sizes))

    def require_types(self, operands: Sequence[Attribute], results: Sequence[Attribute]) -> None:
        op, rank = self._op, len(self.batch) + 2
        self.require([*op.operand_types] == [*operands], "operands of other types")
        self.require([*op.result_types] == [*results], "results of other types")
        layouts = [*(op.operand_layouts or ()), *(op.result_layouts or ())]
        by_columns = (rank - 2, rank - 1, *reversed(range(rank - 2)))
        found = [tuple(layout.get_values()) for layout in layouts if len(layout) == rank]
        count = sum(len(shape(value)) == rank for value in (*op.operands, *op.results))
        self.require(found == [by_columns] * count, "column-major layouts")
