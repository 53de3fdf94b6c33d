"""Moves loops into functions of their own where one function has too many for LLVM."""

from collections.abc import Iterator

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, UnitAttr
from xdsl.ir import BlockArgument, Operation, Region, SSAValue

from ad_dialect.support.emit import Emitter
from ad_dialect.support.scopes import defining_block
from passes.derive.symbols import Symbols
from passes.simplify.editing import nested_ops, replace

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
    inner = nested_ops(loop.regions)
    blocks = {op.parent for op in inner}
    used = {
        v: None for op in (loop, *inner) for v in op.operands if defining_block(v) not in blocks
    }
    constants = [value.owner for value in used if isinstance(value.owner, arith.ConstantOp)]
    passed = [value for value in used if not isinstance(value.owner, arith.ConstantOp)]
    type = [value.type for value in passed], loop.result_types
    promises = ArrayAttr(_promises(value, caller) for value in passed)
    callee = func.FuncOp(name, type, visibility="private", arg_attrs=promises)
    callee.location, callee.attributes["no_inline"] = loop.location, UnitAttr()
    emit = Emitter(callee.body.block, None, loop.location)
    values = dict[SSAValue, SSAValue](zip(passed, callee.args))
    for constant in constants:
        emit.insert(constant.clone(values))
    emit.insert(func.ReturnOp(*emit.insert(loop.clone(values)).results))
    replace(loop, Emitter.before(loop).insert(func.CallOp(name, passed, type[1])).results)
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
