"""The `explain` command."""

import json
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from silad.cli.inputs import named_function, varied_parameters
from silad.cli.reporting import printable, source_line
from silad.driver.explanation import Explanation, Line, Taped
from silad.driver.explanation import explain as explain_target
from silad.plans.steps import Gradient

_LONGEST_LINE = 100


def _bytes(taped: Sequence[Taped]) -> int:
    return sum(item.bytes or 0 for item in taped)


def _summary(taped: Sequence[Taped]) -> str:
    kinds = Counter(item.type if item.bytes else f"a whole {item.type}" for item in taped)
    listed = ", ".join(kind if count == 1 else f"{count} x {kind}" for kind, count in kinds.items())
    return f"{_bytes(taped)} bytes ({listed})" if taped else ""


def _by_line(explanation: Explanation) -> dict[Line, list[Taped]]:
    lines: dict[Line, list[Taped]] = {line: [] for line in explanation.active}
    for item in explanation.taped:
        lines.setdefault(item.line, []).append(item)
    return dict(sorted(lines.items()))


def _by_loop(explanation: Explanation) -> dict[Line | None, list[Taped]]:
    loops: dict[Line | None, list[Taped]] = defaultdict(list)
    for item in sorted(explanation.taped, key=lambda item: item.loop or Line("", 0)):
        loops[item.loop].append(item)
    return loops


def _text_of(line: Line) -> str:
    return (source_line(*line) or "").strip()[:_LONGEST_LINE]


def _report(explanation: Explanation) -> Iterator[str]:
    lines = _by_line(explanation)
    width = max([len("taped"), *(len(_summary(taped)) for taped in lines.values())])
    file = None
    for line, taped in lines.items():
        if line.file != file:
            file = line.file
            yield f"{printable(file)}\n line  active  {'taped':{width}}  source"
        active = "yes" if line in explanation.active else ""
        yield f"{line.number:5}  {active:6}  {_summary(taped):{width}}  {_text_of(line)}".rstrip()
    if not explanation.taped:
        yield "Nothing is taped."
    for loop, taped in _by_loop(explanation).items():
        if loop is None:
            yield f"Outside loops, the tape takes {_summary(taped)} a call."
        else:
            place = f"{printable(loop.file)}:{loop.number}"
            yield f"The loop at {place} tapes {_summary(taped)} an iteration."


def _quoted(*lines: str) -> str:
    """A Graphviz string in which no character has a meaning."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    flush_left = "".join(printable(line).translate(escapes) + "\\l" for line in lines if line)
    return f'"{flush_left}"'


def _graph(explanation: Explanation) -> Iterator[str]:
    lines = _by_line(explanation)
    nodes = set(lines) | {line for flow in explanation.flows for line in flow}
    numbers = {line: number for number, line in enumerate(sorted(nodes))}
    yield 'digraph silad {\n  node [shape=box, fontname="monospace"];'
    for line, number in numbers.items():
        taped = _summary(lines.get(line, ()))
        label = _quoted(f"{line.file}:{line.number}", _text_of(line), taped and f"tapes {taped}")
        style = ", style=filled, fillcolor=gold" if taped else ""
        yield f"  n{number} [label={label}{style}];"
    for source, user in sorted(explanation.flows):
        if source != user:
            yield f"  n{numbers[source]} -> n{numbers[user]};"
    yield "}"


def _data(explanation: Explanation) -> object:
    return {
        "lines": [
            {
                "file": line.file,
                "line": line.number,
                "active": sorted(explanation.active.get(line, ())),
                "taped": [{"type": item.type, "bytes": item.bytes} for item in taped],
            }
            for line, taped in _by_line(explanation).items()
        ],
        "loops": [
            {"file": loop.file, "line": loop.number, "bytes_per_iteration": _bytes(taped)}
            for loop, taped in _by_loop(explanation).items()
            if loop
        ],
    }


def explain(options: Namespace) -> int:
    recipe, rest = named_function(options)
    if rest:
        raise ValueError("explain does not run the function, so it takes no arguments for it")
    target = recipe.derive(Gradient(varied_parameters(recipe, options.wrt), with_value=True)).target
    explanation = recipe.origin.with_unit(lambda unit: explain_target(unit, target))
    if options.json:
        print(json.dumps(_data(explanation)))
    elif options.dot:
        print("\n".join(_graph(explanation)))
    else:
        print("\n".join(_report(explanation)))
    return 0
