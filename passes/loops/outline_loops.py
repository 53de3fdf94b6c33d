"""Moves loops into functions of their own where one function has too many for LLVM."""

from collections.abc import Iterator

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import DictionaryAttr, ModuleOp, UnitAttr
from xdsl.ir import BlockArgument, Operation, Region, SSAValue

from ad_dialect.emit import Emitter
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.scopes import captured
from silad.passes.analysis.symbols import Symbols
from silad.passes.editing import replace
from silad.passes.outline import outline

_LOOPS = (scf.ForOp, scf.WhileOp)
_MOST_LOOPS = 100
"""LLVM's time grows with about the cube of the number of loops in a function."""


def _count_loops(regions: tuple[Region, ...]) -> int:
    return sum(isinstance(op, _LOOPS) for op in nested_ops(regions))


def _nests(op: Operation) -> Iterator[Operation]:
    """The outermost loops inside an op that are small enough for one function."""
    for inner in (inner for region in op.regions for block in region.blocks for inner in block.ops):
        if isinstance(inner, _LOOPS) and _count_loops(inner.regions) < _MOST_LOOPS:
            yield inner
        else:
            yield from _nests(inner)


def _promises(value: SSAValue, function: func.FuncOp) -> DictionaryAttr:
    if function.arg_attrs and isinstance(value, BlockArgument):
        if value.block is function.body.first_block:
            return function.arg_attrs.data[value.index]
    return DictionaryAttr({})


def _outline(loop: Operation, caller: func.FuncOp, name: str) -> func.FuncOp:
    inputs = (*loop.operands, *captured(loop))
    callee, passed = outline(
        name, loop, [loop], inputs, loop.results, lambda value: _promises(value, caller)
    )
    callee.attributes["no_inline"] = UnitAttr()
    replace(loop, Emitter.before(loop).insert(func.CallOp(name, passed, loop.result_types)).results)
    return callee


def outline_loops(module: ModuleOp) -> bool:
    """Tells whether there were any to move."""
    symbols = Symbols(module)
    for name, function in symbols.functions.items():
        if _count_loops(function.regions) > _MOST_LOOPS:
            for loop in list(_nests(function)):
                symbols.generated.append(_outline(loop, function, symbols.fresh(f"{name}_loop")))
    module.body.block.add_ops(symbols.generated)
    return bool(symbols.generated)
