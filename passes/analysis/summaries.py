"""The functions of a module: who refers to whom, and what each may do."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, SymbolRefAttr
from xdsl.ir import Attribute, Operation, ParametrizedAttribute
from xdsl.utils.hints import isa

from ad_dialect import requests
from silad.passes.analysis.aliasing import Aliases
from silad.passes.analysis.effects import (
    TRAPS,
    Effects,
    Footprint,
    MemoryArea,
    Space,
    Summary,
    is_pointer,
)
from silad.passes.analysis.nesting import has_branches, nested_ops

_WITHOUT_SYMBOLS = ("arith.", "cf.", "math.", "scf.")


def symbols_in(op: Operation) -> Iterator[str]:
    """The symbols that an op's own attributes name."""
    pending = list[Attribute](op.attributes.values())
    if not op.name.startswith(_WITHOUT_SYMBOLS):
        pending += op.properties.values()
    while pending:
        attribute = pending.pop()
        if isinstance(attribute, SymbolRefAttr):
            yield attribute.root_reference.data
        elif isinstance(attribute, ParametrizedAttribute):
            pending += attribute.parameters
        elif isinstance(attribute, DictionaryAttr):
            pending += attribute.data.values()
        elif isa(attribute, ArrayAttr):
            pending += attribute.data


def is_private(function: func.FuncOp) -> bool:
    return function.sym_visibility is not None and function.sym_visibility.data == "private"


class ModuleSummary:
    """A module's call graph as it was when this was made, and summaries of finished functions."""

    def __init__(self, module: ModuleOp):
        self.functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
        self.summaries: dict[str, Summary] = {}
        self.custom = {op.function_name for op in module.ops if isinstance(op, requests.WitnessOp)}
        """The functions whose bodies do not define their derivatives."""
        self.custom |= {n for n, op in self.functions.items() if requests.OPAQUE in op.attributes}
        self.users: dict[str, list[Operation]] = {name: [] for name in self.functions}
        self.sizes = Counter[str]()
        self.recursive: set[str] = set()
        """At least one function of each cycle of references."""
        self.order: list[str] = []
        """The reachable functions, each after those it refers to, cycles aside."""
        others = [op for op in module.ops if not isinstance(op, func.FuncOp)]
        roots = self._references([*others, *nested_ops(r for op in others for r in op.regions)])
        self._search(roots + [name for name, op in self.functions.items() if not is_private(op)])

    def _references(self, ops: Iterable[Operation]) -> list[str]:
        found: list[str] = []
        for op in ops:
            for name in symbols_in(op) if op.properties or op.attributes else ():
                if name in self.users:
                    self.users[name].append(op)
                    found.append(name)
        return found

    def _search(self, roots: list[str]) -> None:
        finished: dict[str, bool] = {}
        stack: list[tuple[str | None, Iterator[str]]] = [(None, iter(roots))]
        while stack:
            current, pending = stack[-1]
            for name in pending:
                if name not in finished:
                    finished[name] = False
                    ops = nested_ops(self.functions[name].regions)
                    self.sizes[name] = len(ops)
                    stack.append((name, iter(self._references([self.functions[name], *ops]))))
                    break
                if not finished[name]:
                    self.recursive.add(name)
            else:
                stack.pop()
                if current is not None:
                    finished[current] = True
                    self.order.append(current)

    def aliases(self, function: func.FuncOp) -> Aliases:
        return Aliases(function, self.summaries)

    def for_each(self, transform: Callable[[func.FuncOp, "ModuleSummary"], object]) -> None:
        """Transforms each function with a body, callees first."""
        for name in dict.fromkeys([*self.order, *self.functions]):
            if not self.functions[name].is_declaration:
                transform(self.functions[name], self)
                self.summarize(name)

    def summarize(self, name: str) -> None:
        """Records what calls of a function do. Without a summary they may do anything."""
        if name in self.custom or not any(type(op) is func.CallOp for op in self.users[name]):
            return
        function, effects, returns_new = self.functions[name], Effects(), True
        aliases = self.aliases(function)
        for op in nested_ops(function.regions):
            effects.add(op, self.summaries)
            if type(op) is func.ReturnOp:
                results = (MemoryArea(None, value) for value in op.operands if is_pointer(value))
                returns_new &= (None, None) not in _footprint(results, aliases)
        flags = effects.flags | (TRAPS if has_branches(function.body) else 0)
        reads, writes = _footprint(effects.reads, aliases), _footprint(effects.writes, aliases)
        self.summaries[name] = Summary(flags, reads, writes, returns_new)


def _footprint(places: Iterable[MemoryArea], aliases: Aliases) -> Footprint:
    found: set[tuple[Space, int | None]] = set()
    for space, base, _ in places:
        origins = None if base is None else aliases.origins(base)
        if origins is None:
            found.add((space, None))
        else:
            found.update(
                (space, aliases.argument_index(o)) for o in origins if not aliases.is_new(o)
            )
    return frozenset(found)
