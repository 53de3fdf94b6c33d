"""What may run after an op of the lowered program, in which every call names its callee."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation

from ad_dialect.requests import WitnessOp
from silad.passes.analysis.reachability import reachable


def ops_from(first: Operation | None, stops: Callable[[Operation], bool]) -> Iterator[Operation]:
    """The ops of a function from `first` on, along every path up to an op that `stops`."""
    pending, seen = [first], {first}
    for op in pending:
        while op is not None and not stops(op):
            yield from op.walk()
            entered = [block.first_op for block in op.successors if block.first_op not in seen]
            seen.update(entered)
            pending += entered
            op = op.next_op


def _symbols(op: Operation) -> list[str]:
    return [a.string_value() for a in op.properties.values() if isinstance(a, SymbolRefAttr)]


class CoreGraph:
    def __init__(self, module: ModuleOp):
        self.functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
        self._derivatives = defaultdict[str, list[str]](list)
        self._callees: dict[func.FuncOp, set[func.FuncOp]] = {}
        for op in module.ops:
            if isinstance(op, WitnessOp):
                self._derivatives[op.function_name] += _symbols(op)

    def called_by(self, op: Operation) -> list[func.FuncOp]:
        """A registered derivative may run in place of its function."""
        names = [x for name in _symbols(op) for x in self._derivatives.get(name, [name])]
        return [self.functions[name] for name in names if name in self.functions]

    def reached_from(self, function: func.FuncOp) -> set[func.FuncOp]:
        return reachable([function], self._direct_callees)

    def _direct_callees(self, function: func.FuncOp) -> set[func.FuncOp]:
        if function not in self._callees:
            self._callees[function] = {f for op in function.walk() for f in self.called_by(op)}
        return self._callees[function]
