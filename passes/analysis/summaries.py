"""What a call of each function may do, worked out from callees to callers."""

from collections import Counter
from collections.abc import Callable, Iterable

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ad_dialect import requests
from silad.passes.analysis.aliasing import Aliases, parameter_index
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.effect_flags import TRAPS
from silad.passes.analysis.effects import Effects, Footprint, Summary
from silad.passes.analysis.memory_areas import MemoryArea, Space, is_pointer
from silad.passes.analysis.nesting import has_branches, nested_ops


class ModuleSummary:
    """A module's call graph as it was when this was made, and summaries of finished functions."""

    def __init__(self, module: ModuleOp):
        graph = CallGraph(module)
        live = graph.live_functions()
        self.functions = graph.functions
        self.summaries: dict[str, Summary] = {}
        self.custom = set(graph.witnesses)
        """The functions whose bodies do not define their derivatives."""
        self.custom |= {n for n, op in self.functions.items() if requests.OPAQUE in op.attributes}
        self.order = [function.sym_name.data for function in live.post_order]
        """The reachable functions, each after those it refers to, cycles aside."""
        self.recursive = {function.sym_name.data for function in live.cycle_heads}
        """At least one function of each cycle of references."""
        self.users: dict[str, list[Operation]] = {name: [] for name in self.functions}
        """The ops that name each function, but for those in unreachable functions."""
        for node in module.ops:
            if node in live.parents or not isinstance(node, func.FuncOp):
                for user, target in graph.references(node):
                    if isinstance(target, func.FuncOp):
                        self.users[target.sym_name.data].append(user)

    def count_ops(self) -> Counter[str]:
        """The size of each reachable function."""
        return Counter({name: len(nested_ops(self.functions[name].regions)) for name in self.order})

    def aliases(self) -> Aliases:
        return Aliases(self.summaries)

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
        aliases = self.aliases()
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
            found.update((space, parameter_index(o)) for o in origins if not aliases.is_new(o))
    return frozenset(found)
