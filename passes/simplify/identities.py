"""
The form of an identity. Identities are not rewrite patterns, because they run within the sweep of
`numbering`: each sees the loads just forwarded and the conditions known on its path, and a walk of
their own would cost a third as much again.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from xdsl.ir import Attribute, Operation, SSAValue


class FoldEmitter(Protocol):
    """Makes values that are available at the op being folded."""

    def constant(self, number: int | float, type: Attribute) -> SSAValue: ...

    def value(self, op: Operation) -> SSAValue: ...


OpT = TypeVar("OpT", bound=Operation)
Rule = Callable[[OpT, FoldEmitter], SSAValue | None]


class Identities(dict[type[Operation], list[Rule[Any]]]):
    """For each class of op, functions that may give a simpler value for its one result."""

    def of(self, *kinds: type[OpT]) -> Callable[[Rule[OpT]], Rule[OpT]]:
        def register(rule: Rule[OpT]) -> Rule[OpT]:
            for kind in kinds:
                self.setdefault(kind, []).append(rule)
            return rule

        return register
