"""Errors that name a place in the user's input."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    NameLoc,
    StringAttr,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ad_dialect.errors import CompileError, NotDifferentiableError
from ad_dialect.members import alternatives

OpT = TypeVar("OpT", bound=Operation)

MOST_ERRORS = 20

_BEFORE_ERROR = re.compile(r"\n(?=.*?:\d+:\d+: error: )")

_text_attribute = lru_cache(maxsize=256)(StringAttr)
_number: Callable[[int], IntAttr] = lru_cache(maxsize=4096)(IntAttr)


def file_location(file: str, line: int, column: int) -> FileLineColLoc:
    return FileLineColLoc(_text_attribute(file), _number(line), _number(column))


class LineTable:
    """From an offset in a text to its line and column."""

    def __init__(self, text: str, filename: str) -> None:
        self._filename = StringAttr(filename)
        self._starts = [0, *(found.end() for found in re.finditer("\n", text))]

    def at(self, offset: int) -> FileLineColLoc:
        line = bisect_right(self._starts, offset)
        column = offset - self._starts[line - 1] + 1
        return FileLineColLoc(self._filename, _number(line), _number(column))


def _positions(location: Attribute) -> Iterator[str]:
    match location:
        case FileLineColLoc():
            yield f"{location.filename.data}:{location.line.data}:{location.column.data}"
        case FusedLoc() if members := alternatives(location):
            yield from _positions(members[0])
        case FusedLoc(locations=parts) if isa(parts, ArrayAttr):
            for part in parts:
                yield from _positions(part)
        case CallSiteLoc():
            yield from list(_positions(location.callee)) or _positions(location.caller)
        case NameLoc():
            yield from _positions(location.location)
        case _:
            pass


def positions(where: Operation | Attribute | None) -> list[str]:
    """`file:line:column` in the input, then in the source that the input was made from."""
    while isinstance(where, Operation):
        if found := list(dict.fromkeys(_positions(where.location))):
            return found
        where = where.parent_op()
    return [] if where is None else list(dict.fromkeys(_positions(where)))


def places(op: Operation) -> Sequence[Attribute]:
    """Where an op is: one location, or one for each member of a merged function."""
    while not any(_positions(op.location)) and (parent := op.parent_op()) is not None:
        op = parent
    return alternatives(op.location) or (op.location,)


def describe(where: Operation | Attribute | None, severity: str, message: str) -> str:
    """One line of a diagnostic, as compilers print it."""
    first, *others = positions(where) or ["<unknown>:0:0"]
    origin = f" (from {', '.join(others)})" if others else ""
    return f"{first}: {severity}: {message}{origin}"


Notes = Sequence[tuple[Operation | Attribute | None, str]]


def _text(where: Operation | Attribute | None, message: str, notes: Notes) -> str:
    lines = [describe(where, "error", message)]
    lines += [describe(place, "note", note) for place, note in notes]
    return "\n".join(lines)


def compile_error(
    where: Operation | Attribute | None, message: str, notes: Notes = ()
) -> CompileError:
    return CompileError(_text(where, message, notes))


def not_differentiable(
    where: Operation | Attribute | None, message: str, notes: Notes = ()
) -> NotDifferentiableError:
    return NotDifferentiableError(_text(where, message, notes))


def _each_once(found: Iterable[CompileError]) -> str:
    """A fault that is met in several ways keeps the notes of the first."""
    by_error: dict[str, str] = {}
    for error in found:
        for diagnostic in _BEFORE_ERROR.split(str(error)):
            by_error.setdefault(diagnostic.partition("\n")[0], diagnostic)
    return "\n".join(by_error.values())


def combined(found: Sequence[NotDifferentiableError]) -> NotDifferentiableError:
    """Several refusals as one, each said once."""
    return NotDifferentiableError(_each_once(found))


def check_each(ops: Iterable[OpT], check: Callable[[OpT], object]) -> None:
    """Goes on to the next op after an error, and then raises them all as one."""
    found: list[CompileError] = []
    for op in ops:
        try:
            check(op)
        except CompileError as error:
            found.append(error)
        except VerifyException as error:
            found.append(compile_error(op, str(error)))
        if len(found) == MOST_ERRORS:
            note = f"note: nothing is checked after {MOST_ERRORS} errors"
            raise CompileError(f"{_each_once(found)}\n{note}")
    if found:
        raise found[0] if len(found) == 1 else CompileError(_each_once(found))


def with_notes(error: NotDifferentiableError, notes: Notes) -> NotDifferentiableError:
    lines = [describe(place, "note", note) for place, note in notes if positions(place)]
    return NotDifferentiableError("\n".join([str(error), *lines]))


def decoded(data: bytes, name: str) -> str:
    """The text of an input of `xdsl-opt`, or an error at the first byte that is not UTF-8."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode()
        where = LineTable(before, name).at(len(before))
        raise compile_error(where, "the file is not UTF-8") from None
