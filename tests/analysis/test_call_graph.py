"""Who refers to whom, on small modules and on a chain too long for a recursive search."""

import sys

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import Builtin, ModuleOp
from xdsl.parser import Parser

from ad_dialect.requests import WitnessOp
from silad.passes.analysis.call_graph import CallGraph, symbol_of


def module_of(calls: dict[str, str]) -> ModuleOp:
    """Each function with the names that it calls. Only `main` is public."""
    text = ""
    for name, callees in calls.items():
        body = "".join(f"func.call @{callee}() : () -> ()\n" for callee in callees.split())
        visibility = "" if name == "main" else "private"
        text += f"func.func {visibility} @{name}() {{ {body} func.return }}\n"
    context = Context()
    context.load_dialect(Builtin)
    context.load_dialect(func.Func)
    return Parser(context, text).parse_module()


def names(ops) -> list[str | None]:
    return [symbol_of(op) for op in ops]


def test_callees_come_first_and_dead_functions_never():
    graph = CallGraph(module_of({"main": "a b", "a": "leaf", "b": "leaf", "leaf": "", "dead": "a"}))
    live = graph.live_functions()
    assert names(live.post_order) == ["leaf", "a", "b", "main"]
    assert not live.cycle_heads
    assert set(names(graph.leading_to([graph.functions["a"]]))) == {"a", "main", "dead"}


def test_each_cycle_has_a_head():
    graph = CallGraph(module_of({"main": "even own", "even": "odd", "odd": "even", "own": "own"}))
    assert set(names(graph.live_functions().cycle_heads)) == {"even", "own"}


def test_a_function_needs_its_registered_derivative():
    module = module_of({"main": "f", "f": "", "slope": "helper", "helper": "", "other": ""})
    witness = WitnessOp("f", [0], [0], vjp="slope")
    module.body.block.add_op(witness)
    graph = CallGraph(module)
    needed = graph.needed_by([graph.functions["main"]])
    assert names(needed) == ["main", "f", None, "slope", "helper"]
    assert needed[2] is witness
    (call,) = graph.references(graph.functions["main"])
    assert names(graph.run_by(call.user)) == ["f", "slope"]


def test_a_chain_longer_than_the_stack():
    length = min(sys.getrecursionlimit(), 3000) + 100
    calls = {"main": "f0", **{f"f{i}": f"f{i + 1}" for i in range(length)}, f"f{length}": ""}
    assert names(CallGraph(module_of(calls)).live_functions().post_order) == list(reversed(calls))
