"""What `xdsl-opt` finds through the `xdsl.universe` entry point."""

from importlib import import_module

from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import Universe


def _dialect() -> Dialect:
    from xdsl_demo.dialect import DEMO

    # Whoever has the dialect then has its rules, and the lowerings that they import.
    import_module("xdsl_demo.rules")
    return DEMO


def _lowering() -> type[ModulePass]:
    from silad.rules import LowerExtensionsPass

    class LowerDemoPass(LowerExtensionsPass):
        name = "lower-demo"

    return LowerDemoPass


UNIVERSE = Universe(all_dialects={"demo": _dialect}, all_passes={"lower-demo": _lowering})
