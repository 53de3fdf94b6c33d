"""
Inlines calls before the lowering.

JAX wraps much in functions, down to the update of one row in a `scan`. A function cannot write its
parameters, and nothing is fused across a call.
"""

from collections import Counter

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from ad_dialect.emit import Emitter
from ad_dialect.requests import OPAQUE
from ad_dialect.tangents import StopGradientOp
from silad.mlir_dialects.stablehlo.base import HloOp
from silad.mlir_dialects.stablehlo.control import CompositeOp
from silad.passes.analysis.call_graph import CallGraph, is_private, symbols_in
from silad.passes.analysis.nesting import has_branches
from silad.passes.expansions.table import inline, replace

# Sizes are in ops.
_ALWAYS_COPIED = 30
_MOST_GROWTH = 1500
"""From all the copies of one function."""


def _references(module: ModuleOp) -> Counter[str]:
    return Counter(name for op in module.walk() for name in symbols_in(op))


class _Inliner:
    def __init__(self, module: ModuleOp):
        self._graph = CallGraph(module)
        self._references = _references(module)
        self._is_inlined: dict[str, bool] = {}

    def _is_worth_inlining(self, name: str, function: func.FuncOp) -> bool:
        is_kept = (
            name in self._graph.witnesses or {OPAQUE, "no_inline"} & function.attributes.keys()
        )
        if is_kept or function.is_declaration or has_branches(function.body):
            return False
        ops = list(function.body.walk())
        growth = len(ops) * (self._references[name] - 1)
        is_small = len(ops) <= _ALWAYS_COPIED or growth <= _MOST_GROWTH
        return is_small and any(isinstance(op, HloOp) for op in ops)

    def finish(self, name: str) -> bool:
        """Inlines into a function, and says whether it is to be inlined itself."""
        if name not in self._is_inlined:
            self._is_inlined[name] = False
            function = self._graph.functions[name]
            for call in [op for op in function.walk() if isinstance(op, func.CallOp)]:
                callee = self._graph.functions.get(call.callee.string_value())
                if callee and self.finish(callee.sym_name.data):
                    replace(call, inline(Emitter.before(call), callee.body.block, call.arguments))
            self._is_inlined[name] = self._is_worth_inlining(name, function)
        return self._is_inlined[name]


def _call_decomposition(op: CompositeOp) -> None:
    """A composite is the one mark that survives JAX's export, so one of them stops derivatives."""
    emit = Emitter.before(op)
    results = emit.insert(func.CallOp(op.decomposition, op.inputs, op.result_types)).results
    if op.composite_name.data == StopGradientOp.name:
        results = [emit.value(StopGradientOp(result)) for result in results]
    replace(op, results)


def inline_calls(module: ModuleOp) -> None:
    """Removes the private functions that were called and no longer are."""
    for op in [op for op in module.walk() if isinstance(op, CompositeOp)]:
        _call_decomposition(op)
    were_used = _references(module)
    inliner = _Inliner(module)
    functions = [op for op in module.ops if isinstance(op, func.FuncOp)]
    inlined = [function for function in functions if inliner.finish(function.sym_name.data)]
    are_used = _references(module)
    for function in filter(is_private, inlined):
        if were_used[function.sym_name.data] and not are_used[function.sym_name.data]:
            module.body.block.erase_op(function)
