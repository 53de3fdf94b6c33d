"""The `ad-outline-loops` pass."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import DictionaryAttr, ModuleOp, UnitAttr
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from ad_dialect.emit import Emitter
from silad.passes.analysis.effect_flags import TRAPS, own_flags
from silad.passes.analysis.nesting import child_ops, nested_ops
from silad.passes.analysis.scopes import used_by
from silad.passes.analysis.symbols import Symbols
from silad.passes.outline import outline

_LOOPS = (scf.ForOp, scf.WhileOp)


def _count_loops(regions: tuple[Region, ...]) -> int:
    return sum(type(op) in _LOOPS for op in nested_ops(regions))


def _nests(op: Operation, most_loops: int) -> Iterator[Operation]:
    """The outermost loops inside an op that are small enough for one function."""
    for inner in child_ops(op):
        if isinstance(inner, _LOOPS) and _count_loops(inner.regions) < most_loops:
            yield inner
        else:
            yield from _nests(inner, most_loops)


def _promises(value: SSAValue, function: func.FuncOp) -> DictionaryAttr:
    if function.arg_attrs and isinstance(value, BlockArgument):
        if value.block is function.body.first_block:
            return function.arg_attrs.data[value.index]
    return DictionaryAttr({})


def _form(function: func.FuncOp) -> Hashable:
    """Equal for functions that do the same, down to the positions that their traps name."""
    numbers: dict[SSAValue | Block, int] = {}
    parts: list[Hashable] = [function.function_type, function.arg_attrs]

    def numbered(values: Iterable[SSAValue | Block]) -> tuple[int, ...]:
        return tuple(numbers.setdefault(value, len(numbers)) for value in values)

    parts.append(numbered(function.args))
    for op in nested_ops(function.regions):
        assert op.parent is not None
        regions = [[(numbered((b, *b.args)), b.arg_types) for b in r.blocks] for r in op.regions]
        parts += (type(op), op.result_types, *map(tuple, regions))
        parts += (tuple(op.properties.items()), tuple(op.attributes.items()))
        parts.append(numbered((op.parent, *op.operands, *op.successors, *op.results)))
        if not op.regions and own_flags(op) & TRAPS:
            parts.append(op.location)
    return tuple(parts)


def _outline(
    loop: Operation, caller: func.FuncOp, name: str, known: dict[Hashable, func.FuncOp]
) -> None:
    """Calls a function in `known`, to which it adds one if none is like the loop."""
    inputs = used_by(loop)
    emit, uses = Emitter.after(loop), [list(result.uses) for result in loop.results]
    callee, passed = outline(
        name, loop, [loop], inputs, loop.results, lambda value: _promises(value, caller), moves=True
    )
    callee.attributes["no_inline"] = UnitAttr()
    symbol = known.setdefault(_form(callee), callee).sym_name.data
    call = emit.insert(func.CallOp(symbol, passed, loop.result_types))
    for old, new, its_uses in zip(loop.results, call.results, uses):
        new.name_hint = old.name_hint
        for use in its_uses:
            use.operation.operands[use.index] = new


@dataclass(frozen=True)
class OutlineLoopsPass(ModulePass):
    """
    Moves each nest of loops into a function of its own, where a function has more loops than LLVM
    compiles in good time. Nests that are alike, as in the layers of a network, share a function.
    """

    name = "ad-outline-loops"

    most_loops: int = 100
    """In one function. LLVM's time grows with about the cube of their number."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        symbols = Symbols(op)
        known: dict[Hashable, func.FuncOp] = {}
        for name, function in symbols.functions.items():
            if _count_loops(function.regions) <= self.most_loops:
                continue
            for nest in list(_nests(function, self.most_loops)):
                _outline(nest, function, symbols.fresh(f"{name}_loop"), known)
        op.body.block.add_ops(known.values())
