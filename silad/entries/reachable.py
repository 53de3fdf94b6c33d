"""Copies the part of a module that one function needs."""

from collections import defaultdict
from collections.abc import Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ad_dialect.requests import WitnessOp


def symbol_of(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def _symbols_in(attribute: Attribute) -> Iterator[str]:
    if isinstance(attribute, SymbolRefAttr):
        yield attribute.root_reference.data
    elif isa(attribute, ArrayAttr):
        for element in attribute:
            yield from _symbols_in(element)


def references(root: Operation) -> Iterator[str]:
    for op in root.walk():
        for attribute in (*op.properties.values(), *op.attributes.values()):
            yield from _symbols_in(attribute)


def reachable_copy(module: ModuleOp, symbol: str) -> ModuleOp:
    """Every function in the copy is private, so that passes may drop or change it."""
    attached: dict[str | None, list[Operation]] = defaultdict(list)
    for op in module.ops:
        attached[op.function_name if isinstance(op, WitnessOp) else symbol_of(op)].append(op)
    seen, pending = {symbol}, [symbol]
    copies: list[Operation] = []
    for name in pending:
        for op in attached[name]:
            copies.append(copy := op.clone())
            if isinstance(copy, func.FuncOp):
                copy.sym_visibility = StringAttr("private")
            for other in references(op):
                if other not in seen:
                    seen.add(other)
                    pending.append(other)
    result = ModuleOp(copies, dict(module.attributes))
    result.location = module.location
    return result
