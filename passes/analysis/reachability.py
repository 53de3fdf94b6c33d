"""What can be reached in a directed graph, and in which order. Nothing here recurses."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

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


def breadth_first(
    seeds: Iterable[_NodeT], successors: Callable[[_NodeT], Iterable[_NodeT]]
) -> list[_NodeT]:
    """The seeds and all that they lead to, the nearest first."""
    order = list(dict.fromkeys(seeds))
    seen = set(order)
    for node in order:
        for successor in successors(node):
            if successor not in seen:
                seen.add(successor)
                order.append(successor)
    return order


class DepthFirstSearch(Generic[_NodeT]):
    """The outcome of a search from each root in turn."""

    def __init__(self, roots: Iterable[_NodeT], successors: Callable[[_NodeT], Iterable[_NodeT]]):
        self.parents: dict[_NodeT, _NodeT | None] = {}
        """The nodes in the order that they were reached, each with the node that led to it."""
        self.post_order: list[_NodeT] = []
        """Each node comes after those that it leads to, back edges aside."""
        self.back_edges: list[tuple[_NodeT, _NodeT]] = []
        """The edges that close a cycle. Every cycle has one."""
        for root in roots:
            if root not in self.parents:
                self._search(root, successors)

    def _search(self, root: _NodeT, successors: Callable[[_NodeT], Iterable[_NodeT]]) -> None:
        self.parents[root] = None
        path = [(root, iter(successors(root)))]
        on_path = {root}
        while path:
            node, remaining = path[-1]
            for successor in remaining:
                if successor in on_path:
                    self.back_edges.append((node, successor))
                elif successor not in self.parents:
                    self.parents[successor] = node
                    path.append((successor, iter(successors(successor))))
                    on_path.add(successor)
                    break
            else:
                path.pop()
                on_path.remove(node)
                self.post_order.append(node)

    @property
    def cycle_heads(self) -> set[_NodeT]:
        """At least one node of each cycle."""
        return {head for _, head in self.back_edges}
