"""What can be reached in a directed graph."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_NodeT = TypeVar("_NodeT", bound=Hashable)


def reachable(
    seeds: Iterable[_NodeT], successors: Callable[[_NodeT], Iterable[_NodeT]]
) -> set[_NodeT]:
    """The seeds and all that they lead to."""
    reached = set(seeds)
    pending = list(reached)
    while pending:
        new = set(successors(pending.pop())) - reached
        reached |= new
        pending += new
    return reached
