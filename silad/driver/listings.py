"""The code of a function at each stage of its compilation, as text."""

from silad.driver.unit import Unit, print_module
from silad.entries.reachable import reachable_copy
from silad.plans.steps import Target


def listing(unit: Unit, target: Target, stage: str) -> str:
    if stage == "input":
        function = unit.functions[target.symbol]
        is_sil = function.name == "sil.func"
        return print_module(
            function.clone() if is_sil else reachable_copy(unit.module, target.symbol)
        )
    if stage != "llvm" and stage != "asm":
        return print_module(unit.build(target, stage).module)
    from silad.lowering.native.compile import show_program

    built = unit.build(target)
    with unit.reporting(target):
        return show_program(built.module, built.for_python(), unit.backend_options, stage).decode()
