"""The `explain` command."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from silad.cli.inputs import named_function, varied_parameters
from silad.driver.explanation import Explanation
from silad.driver.explanation import explain as explain_target
from silad.driver.kept_memory import Kept
from silad.driver.memory_scopes import Scope
from silad.driver.reporting import SourceLines, printable
from silad.driver.source_lines import Line
from silad.plans.steps import Gradient

_LONGEST_LINE = 100
_LONGEST_LIST = 36


def _bytes(kept: Sequence[Kept]) -> int:
    return sum(item.bytes for item in kept)


def _counted(words: Iterable[str]) -> str:
    counts = Counter(words)
    return ", ".join(word if count == 1 else f"{count} x {word}" for word, count in counts.items())


def _summary(kept: Sequence[Kept]) -> str:
    return f"{_bytes(kept)} bytes ({_counted(item.what for item in kept)})" if kept else ""


def _brief(kept: Sequence[Kept]) -> str:
    """For a column of a table."""
    size = f"{_bytes(kept)}{'+' if any(item.more for item in kept) else ''} bytes"
    kinds = _counted(item.what for item in kept)
    if len(kinds) > _LONGEST_LIST and len(kept) > 1:
        kinds = f"{len(kept)} things"
    return f"{size} ({kinds})" if kept else ""


def _by_line(explanation: Explanation) -> dict[Line, list[Kept]]:
    lines: dict[Line, list[Kept]] = {line: [] for line in explanation.active}
    for item in explanation.kept:
        lines.setdefault(item.line, []).append(item)
    return dict(sorted(lines.items()))


def _keeping(explanation: Explanation) -> list[Scope]:
    """The functions that keep something themselves, and the loops that add to what is kept."""
    scopes = [scope for scope in explanation.scopes if scope.kept]
    # The loops that checkpoints add are none of the program's.
    if not any(scope.has_checkpoints for scope in scopes):
        scopes += (s for s in explanation.scopes if not (s.kept or s.function) and s.sources)
    return sorted(scopes, key=lambda scope: (scope.function is None, scope.line))


def _place(line: Line) -> str:
    return f"{printable(line.file)}:{line.number}"


def _name(scope: Scope) -> str:
    if scope.function is None:
        return f"the loop at {_place(scope.line)}"
    return f"a call of {printable(scope.function)}"


def _account(scope: Scope) -> Iterator[str]:
    own = _summary(scope.kept) or "nothing of its own"
    if scope.is_entry:
        yield f"Outside loops, the tape takes {own} a call."
    elif scope.function is None:
        yield f"The loop at {_place(scope.line)} tapes {own} an iteration."
    else:
        yield f"Outside its loops, {_name(scope)} tapes {own}."
    if more := [f"{item.more} ({_place(item.line)})" for item in scope.kept if item.more]:
        yield f"  Add {_counted(more)}."
    if scope.has_checkpoints:
        yield "  A checkpoint replaces what its part of the run has taped, if that is much."
    elif scope.sources and scope.total is not None:
        yield f"  With all that is inside it, that makes at most {scope.total} bytes."
    elif scope.sources and not scope.is_entry:
        yield f"  Add what is inside it: {_counted(map(_name, scope.sources))}."
    if scope.is_between_checkpoints:
        yield "  This is kept only from one checkpoint to the next."
    if scope.reused_by is not None:
        yield f"  The next iteration of {_name(scope.reused_by)} reuses this memory."


def _accounts(explanation: Explanation) -> Iterator[str]:
    if not explanation.kept:
        yield "Nothing is taped."
    if explanation.waiting:
        more = ", and their elements" if any(item.more for item in explanation.waiting) else ""
        yield f"Outside loops, the reverse sweep reads {_summary(explanation.waiting)}{more}."
    accounts = (tuple(_account(scope)) for scope in _keeping(explanation))
    for account, count in Counter(accounts).items():
        yield from account
        if count > 1:
            yield f"  There are {count} such copies of it."
    if explanation.shadowed:
        places = ", ".join(map(_place, sorted(explanation.shadowed)))
        yield f"The reverse sweep has a shadow of each of these while it needs one: {places}."


def _text_of(line: Line, sources: SourceLines) -> str:
    return printable((sources.line(*line) or "").strip()[:_LONGEST_LINE])


def _report(explanation: Explanation) -> Iterator[str]:
    lines, sources = _by_line(explanation), SourceLines()
    width = max([len("taped"), *(len(_brief(taped)) for taped in lines.values())])
    file = None
    for line, taped in lines.items():
        if line.file != file:
            file = line.file
            yield f"{printable(file)}\n line  active  {'taped':{width}}  source"
        active = "yes" if line in explanation.active else ""
        text = _text_of(line, sources)
        yield f"{line.number:5}  {active:6}  {_brief(taped):{width}}  {text}".rstrip()
    yield from _accounts(explanation)


def _quoted(*lines: str) -> str:
    """A Graphviz string in which no character has a meaning."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    flush_left = "".join(printable(line).translate(escapes) + "\\l" for line in lines if line)
    return f'"{flush_left}"'


def _graph(explanation: Explanation) -> Iterator[str]:
    lines, sources = _by_line(explanation), SourceLines()
    nodes = set(lines) | {line for flow in explanation.flows for line in flow}
    numbers = {line: number for number, line in enumerate(sorted(nodes))}
    yield 'digraph silad {\n  node [shape=box, fontname="monospace"];'
    for line, number in numbers.items():
        taped = _summary(lines.get(line, ()))
        text = _text_of(line, sources)
        label = _quoted(f"{line.file}:{line.number}", text, taped and f"tapes {taped}")
        style = ", style=filled, fillcolor=gold" if taped else ""
        yield f"  n{number} [label={label}{style}];"
    for source, user in sorted(explanation.flows):
        if source != user:
            yield f"  n{numbers[source]} -> n{numbers[user]};"
    yield "}"


def _items(kept: Sequence[Kept]) -> list[dict[str, object]]:
    return [{"type": item.what, "bytes": item.bytes, "more": item.more} for item in kept]


def _scope_data(scope: Scope) -> dict[str, object]:
    each = "iteration" if scope.function is None else "call"
    return {
        "file": scope.line.file,
        "line": scope.line.number,
        f"bytes_per_{each}": _bytes(scope.kept),
        f"total_per_{each}": scope.total,
        "taped": _items(scope.kept),
        "is_reused": scope.reused_by is not None or scope.is_between_checkpoints,
    }


def _data(explanation: Explanation) -> object:
    scopes = _keeping(explanation)
    return {
        "lines": [
            {
                "file": line.file,
                "line": line.number,
                "active": sorted(explanation.active.get(line, ())),
                "taped": _items(kept),
                "has_shadow": line in explanation.shadowed,
            }
            for line, kept in _by_line(explanation).items()
        ],
        "loops": [_scope_data(scope) for scope in scopes if scope.function is None],
        "functions": [{"name": s.function, **_scope_data(s)} for s in scopes if s.function],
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
