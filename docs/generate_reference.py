"""Writes reference.md from the code's own definitions: `python docs/generate_reference.py`."""

import dataclasses
import inspect
import re
from pathlib import Path

from xdsl.irdl import OptionalDef, VariadicDef

from silad.mlir_dialects.facts.refused import REFUSED
from silad.mlir_dialects.facts.understood import IN_XDSL
from silad.passes.stablehlo.pipeline import register_lowerings
from silad.passes.stablehlo.refusals import refused_ops
from silad.passes.stablehlo.table import CUSTOM_CALLS, LOWERINGS
from silad.universe import UNIVERSE

PAGE = Path(__file__).with_name("reference.md")


def summary(definition):
    """Its own docstring, on one line: not an inherited one, nor one that `dataclass` made up."""
    text = inspect.cleandoc(definition.__dict__.get("__doc__") or "")
    if text.startswith(f"{definition.__name__}("):
        return ""
    return re.sub(r"\s+", " ", text).replace("|", r"\|")


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *sorted(rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def names(definitions):
    def mark(definition):
        is_optional = isinstance(definition, OptionalDef)
        return "?" if is_optional else "..." if isinstance(definition, VariadicDef) else ""

    return ", ".join(f"`{name}{mark(definition)}`" for name, definition in definitions)


def options(definition):
    fields = dataclasses.fields(definition)
    return ", ".join(
        f"`{field.name}`"
        if field.default is dataclasses.MISSING
        else f"`{field.name}={str(field.default).lower()}`"
        for field in fields
    )


def op_row(op):
    definition = op.get_irdl_definition()
    properties = [pair for pair in definition.properties.items() if "SegmentSizes" not in pair[0]]
    parts = (definition.operands, properties, definition.results)
    return [f"`{op.name}`", *map(names, parts), summary(op)]


def refused_sections():
    yield "## Refused ops\n"
    dialects = ", ".join(f"`{name}`" for name in sorted(IN_XDSL - {"builtin"}))
    yield f"These are all that silad refuses of {dialects}.\n"
    rows = [[kind, ", ".join(f"`{name}`" for name in names)] for kind, names in REFUSED.items()]
    yield table(["For", "Ops"], rows)


def stablehlo_sections():
    register_lowerings()
    chlo = [kind.name for kind in LOWERINGS if kind.name.startswith("chlo.")]
    yield "## StableHLO\n"
    for heading, listed in (
        ("Ops of the specification that are refused", refused_ops()),
        ("Ops of CHLO that are read", chlo),
        ("Custom calls that are read", CUSTOM_CALLS),
    ):
        yield f"{heading}: {', '.join(f'`{name}`' for name in sorted(listed))}.\n"


def sections():
    yield "# Reference of passes and ops\n"
    yield "`docs/generate_reference.py` writes this page from the code.\n"
    yield "A `sil` op without a description is the SIL instruction of the same name.\n"
    for title, factories in (
        ("Passes (`xdsl-opt -p`)", UNIVERSE.all_passes),
        ("Frontends (`xdsl-opt -f`)", UNIVERSE.all_frontends),
        ("Targets (`xdsl-opt -t`)", UNIVERSE.all_targets),
    ):
        rows = [[f"`{name}`", options(make()), summary(make())] for name, make in factories.items()]
        yield f"## {title}\n"
        yield table(["Name", "Options", "Description"], rows)
    for name, make in UNIVERSE.all_dialects.items():
        yield f"## The `{name}` dialect\n"
        if rows := [[f"`{each.name}`", summary(each)] for each in make().attributes]:
            yield table(["Type or attribute", "Description"], rows)
        headings = ["Op", "Operands", "Properties", "Results", "Description"]
        yield table(headings, map(op_row, make().operations))
    yield from refused_sections()
    yield from stablehlo_sections()


def page():
    return "\n".join(sections())


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
