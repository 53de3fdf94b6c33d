"""What has been registered through `silad.rules`. The cache asks this, so it imports no xDSL."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xdsl.ir import Attribute, Operation

    from ad_dialect.emit import Emitter, Value

    Kind = type[Operation] | type[Attribute]
    OpLowering = Callable[[Any, Emitter], Sequence[Value]]
    TypeLowering = Callable[[Any], Attribute]

OWN_PACKAGES = ("ad_dialect", "sil_dialect", "silad")


def is_built_in(kind: type) -> bool:
    """Whether xDSL or silad defines this class of op or attribute."""
    return kind.__module__.partition(".")[0] in ("xdsl", *OWN_PACKAGES)


class Extensions:
    def __init__(self) -> None:
        self.kinds: dict[Kind, None] = {}
        """The ops and types that were given a rule or a lowering, oldest first."""

        self.op_lowerings: dict[type[Operation], OpLowering] = {}
        self.type_lowerings: dict[type[Attribute], TypeLowering] = {}

        self.revision = 0
        """Counts registrations. What was compiled at an earlier one may be out of date."""

        self.built_in_revision = 0
        """Counts those for built-in ops and types, which any derivative may come to hold."""

    def record(self, kinds: Iterable[Kind]) -> None:
        for kind in kinds:
            self.kinds[kind] = None
            self.revision += 1
            if is_built_in(kind):
                self.built_in_revision += 1

    def changed_built_ins(self) -> frozenset[str]:
        return frozenset(kind.name for kind in self.kinds if is_built_in(kind))


EXTENSIONS = Extensions()
