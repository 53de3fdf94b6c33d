"""
Which of a module's symbols refer to which. A reference is any symbol in an op's attributes: a
call, a request for a derivative, a destructor, or the use of a global.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeGuard

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, ParametrizedAttribute
from xdsl.utils.hints import isa

from ad_dialect.requests import WitnessOp
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.reachability import DepthFirstSearch, breadth_first, reachable

_WITHOUT_SYMBOLS = ("arith.", "cf.", "linalg.", "math.", "scf.", "tensor.", "vector.")
"""Most ops are of these dialects, whose properties need not be searched."""

_PLAIN_DATA = frozenset[type[Attribute]]({DenseArrayBase, IntegerAttr, StringAttr, UnitAttr})


def symbols_in(op: Operation) -> Iterator[str]:
    """The symbols that an op's own attributes and properties name."""
    pending = list[Attribute](op.attributes.values())
    if not op.name.startswith(_WITHOUT_SYMBOLS):
        pending += op.properties.values()
    for attribute in pending:
        if type(attribute) in _PLAIN_DATA:
            continue
        if isinstance(attribute, SymbolRefAttr):
            yield attribute.root_reference.data
        elif isinstance(attribute, ParametrizedAttribute):
            pending += attribute.parameters
        elif isinstance(attribute, DictionaryAttr):
            pending += attribute.data.values()
        elif isa(attribute, ArrayAttr):
            pending += attribute.data


def symbol_of(op: Operation) -> str | None:
    """The symbol that an op defines."""
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def is_private(function: func.FuncOp) -> bool:
    return function.sym_visibility is not None and function.sym_visibility.data == "private"


def is_public(op: Operation) -> TypeGuard[func.FuncOp]:
    """Whether this is a function with a body that code outside its module may call."""
    if not isinstance(op, func.FuncOp) or op.is_declaration:
        return False
    return op.sym_visibility is None or op.sym_visibility.data == "public"


class Reference(NamedTuple):
    user: Operation
    """The op that names the symbol."""
    target: Operation
    """The op of the module that defines it."""


class CallGraph:
    """
    The nodes are the ops directly in a module. Each is read once, when it is first asked about, so
    make a new graph after changing what a function refers to.
    """

    def __init__(self, module: ModuleOp):
        self.module = module
        self.symbols: dict[str, Operation] = {}
        self.functions: dict[str, func.FuncOp] = {}
        self.witnesses: dict[str, list[WitnessOp]] = {}
        """By the name of the function whose derivatives they register."""
        self._references: dict[Operation, list[Reference]] = {}
        for op in module.ops:
            if (name := symbol_of(op)) is not None:
                self.symbols[name] = op
            if isinstance(op, func.FuncOp):
                self.functions[op.sym_name.data] = op
            elif isinstance(op, WitnessOp):
                self.witnesses.setdefault(op.function_name, []).append(op)

    # Direct references

    def references(self, node: Operation) -> list[Reference]:
        """Those in `node` and in the ops inside it, in the order that they are written."""
        if node not in self._references:
            self._references[node] = [
                Reference(op, self.symbols[name])
                for op in (node, *nested_ops(node.regions))
                if op.properties or op.attributes
                for name in symbols_in(op)
                if name in self.symbols
            ]
        return self._references[node]

    def callees(self, node: Operation) -> list[func.FuncOp]:
        """The functions that `node` refers to, once for each reference."""
        return [target for _, target in self.references(node) if isinstance(target, func.FuncOp)]

    def callers(self, node: Operation) -> list[Operation]:
        """The nodes that refer to `node`, once for each reference."""
        return [caller for caller, _ in self._incoming[node]]

    def users(self, node: Operation) -> list[Operation]:
        """The ops that name `node`, anywhere in the module."""
        return [user for _, user in self._incoming[node]]

    @cached_property
    def _incoming(self) -> defaultdict[Operation, list[tuple[Operation, Operation]]]:
        incoming = defaultdict[Operation, list[tuple[Operation, Operation]]](list)
        for node in self.module.ops:
            for user, target in self.references(node):
                incoming[target].append((node, user))
        return incoming

    def run_by(self, op: Operation) -> list[func.FuncOp]:
        """The functions that one op names, and the registered derivatives that may replace them."""
        names = list(symbols_in(op))
        witnesses = [witness for name in names for witness in self.witnesses.get(name, ())]
        names += (name for witness in witnesses for name in witness.derivatives)
        return [self.functions[name] for name in names if name in self.functions]

    # Chains of references

    def bottom_up(self, roots: Iterable[func.FuncOp]) -> DepthFirstSearch[func.FuncOp]:
        """Its `post_order` has callees before callers, and its `cycle_heads` are recursive."""
        return DepthFirstSearch(roots, self.callees)

    def leading_to(self, nodes: Iterable[Operation]) -> set[Operation]:
        """The nodes, their callers, the callers of those, and so on."""
        return reachable(nodes, self.callers)

    def needed_by(self, roots: Iterable[Operation]) -> list[Operation]:
        """All that running or differentiating the roots may use: a function needs its witnesses."""
        return breadth_first(roots, self._directly_needed_by)

    def _directly_needed_by(self, node: Operation) -> list[Operation]:
        witnesses = self.witnesses.get(symbol_of(node) or "", ())
        return [*witnesses, *(target for _, target in self.references(node))]

    def live_functions(self) -> DepthFirstSearch[func.FuncOp]:
        """`bottom_up` from all that is not a private function."""
        others = (op for op in self.module.ops if not isinstance(op, func.FuncOp))
        roots = [callee for op in others for callee in self.callees(op)]
        roots += (function for function in self.functions.values() if not is_private(function))
        return self.bottom_up(roots)
