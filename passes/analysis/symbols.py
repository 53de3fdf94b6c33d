"""A module's functions and registered derivatives, and the symbols that are about to be added."""

from collections import Counter, defaultdict

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from ad_dialect.diagnostics import compile_error
from ad_dialect.requests import DISPLAY_NAME, WitnessOp


def display_name(function: func.FuncOp) -> str:
    name = function.attributes.get(DISPLAY_NAME, function.sym_name)
    assert isinstance(name, StringAttr)
    return name.data


class Symbols:
    def __init__(self, module: ModuleOp):
        self.functions: dict[str, func.FuncOp] = {}
        self.witnesses: defaultdict[str, list[WitnessOp]] = defaultdict(list)
        self.generated: list[Operation] = []
        """What the derivations made. It joins the module only if all of them succeed."""
        self._taken: set[str] = set()
        self._uses = Counter[str]()
        for op in module.ops:
            name = op.properties.get("sym_name") or op.attributes.get("sym_name")
            if isinstance(name, StringAttr):
                self._taken.add(name.data)
            if isinstance(op, func.FuncOp):
                self.functions[op.sym_name.data] = op
            elif isinstance(op, WitnessOp) and op.derivatives and op.generated is None:
                self.witnesses[op.function_name].append(op)

    def function(self, name: str, user: Operation) -> func.FuncOp:
        if name not in self.functions:
            raise compile_error(user, f"there is no function @{name}")
        return self.functions[name]

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._uses[stem] += 1
            name = f"{stem}_{self._uses[stem]}"
        self._taken.add(name)
        return name
