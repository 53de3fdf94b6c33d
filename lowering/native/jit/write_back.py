"""Takes what a function wrote to a converted copy of an argument back to the argument itself."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray


class Staged(NamedTuple):
    """An argument that may be written to, and whose own memory compiled code cannot use."""

    original: Any
    before: NDArray[Any]
    after: NDArray[Any]


class LostWrite(Exception):
    def __init__(self, original: Any, reason: str):
        super().__init__(reason)
        self.original = original


def lends_memory(value: Any, array: NDArray[Any]) -> bool:
    """Whether a write to `array`, which was made from `value`, is a write to `value`."""
    if isinstance(value, list | tuple) or not array.flags.writeable:
        return False
    return not array.size or np.may_share_memory(array, np.asarray(value))


def _changed_cells(staged: Staged) -> NDArray[np.bool_]:
    """By their bits, since a NaN differs from itself and the two zeros do not."""
    cell = np.dtype((np.void, staged.before.itemsize))
    return np.asarray(staged.before.view(cell) != staged.after.view(cell))


class _Journal:
    """Makes writes, and remembers how to take them back."""

    def __init__(self) -> None:
        self._entries: list[tuple[Any, Any, Any]] = []

    def _set(self, container: Any, key: Any, value: Any) -> None:
        self._entries.append((container, key, container[key]))
        container[key] = value

    def write(self, target: Any, values: NDArray[Any], changed: NDArray[np.bool_]) -> None:
        """Does what it can. The caller checks what has arrived."""
        if values.ndim and isinstance(target, list | tuple):
            items = cast(Sequence[Any], target)
            for index in np.flatnonzero(changed.reshape(len(changed), -1).any(axis=1)).tolist():
                if values.ndim > 1:
                    self.write(items[index], values[index], changed[index])
                elif isinstance(items, list):
                    self._set(items, index, values[index].item())
            return
        array = np.asarray(target)
        if array.flags.writeable:
            new = values[changed] if array.dtype.kind == "c" else np.real(values[changed])
            with np.errstate(all="ignore"):
                self._set(array, changed, new.astype(array.dtype))

    def undo(self) -> None:
        for container, key, value in reversed(self._entries):
            container[key] = value


def _has_arrived(staged: Staged, changed: NDArray[np.bool_]) -> bool:
    with suppress(ValueError), np.errstate(all="ignore"):
        held = np.asarray(staged.original)
        # Comparing every cell finds rows that are one list, and strides of zero.
        whole = np.array_equal(held.astype(staged.after.dtype), staged.after, equal_nan=True)
        return whole and np.array_equal(held[changed], staged.after[changed], equal_nan=True)
    return False


def _obstacle(staged: Staged) -> str:
    original, needed = staged.original, staged.after.dtype
    array = np.asarray(original)
    kind = type(original).__name__
    if isinstance(original, list | tuple):
        problem = f"a {kind} with tuples or shared rows cannot take"
    elif not array.flags.writeable or not np.may_share_memory(array, np.asarray(original)):
        problem = f"a read-only {kind} cannot take"
    elif array.dtype != needed:
        problem = f"elements of type {array.dtype} cannot hold"
    else:
        problem = "an array whose cells overlap cannot hold"
    return f"{problem} what the function writes; pass a writable array of {needed}"


def write_back(all_staged: Sequence[Staged]) -> None:
    """Every changed cell arrives exactly. Otherwise none does, and this raises `LostWrite`."""
    changes = [(s, changed) for s in all_staged if (changed := _changed_cells(s)).any()]
    journal = _Journal()
    try:
        for staged, changed in changes:
            journal.write(staged.original, staged.after, changed)
        lost = next((s for s, changed in changes if not _has_arrived(s, changed)), None)
        if lost is not None:
            raise LostWrite(lost.original, _obstacle(lost))
    except BaseException:
        journal.undo()
        raise
