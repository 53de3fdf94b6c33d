"""What `mark_uninitialized` marks, divided into the elements that are initialized one by one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects.builtin import IntAttr
from xdsl.ir import SSAValue

from sil_dialect.ops.aggregates import RefElementAddrOp, StructElementAddrOp, TupleElementAddrOp
from sil_dialect.ops.allocations import AllocBoxOp, AllocStackOp
from sil_dialect.ops.memory import MarkUninitializedOp
from sil_dialect.types import BoxType, NominalType, SwiftType, TupleType
from sil_dialect.types.attributes import Member
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.editing.cursor import InsertionCursor

Path = tuple[str | int, ...]
"""Names of stored properties and indices of tuple elements, from the outside in."""

# An initializer of a subclass keeps `self` in a box. Besides the stored properties, it matters
# whether the superclass is initialized, and whether `self` is in the box or lent to `super.init`.
SUPERCLASS: Path = ("super.init",)
IN_BOX: Path = ("self",)


@dataclass(frozen=True, eq=False)
class VariableElement:
    path: Path
    bit: int
    """A power of two. Sets of elements, of all variables of a function, are masks."""
    needs_destroy: bool


def _leaves(path: Path, type: SwiftType) -> Iterator[tuple[Path, SwiftType]]:
    if isinstance(type, TupleType):
        for index, element in enumerate(type.elements):
            yield from _leaves((*path, index), element)
    else:
        yield path, type


class MarkedVariable:
    """A local or global variable, or the `self` of an initializer."""

    def __init__(self, mark: MarkUninitializedOp, types: TypeContext, first_bit: int):
        self.mark = mark
        self.types = types
        marked = type_of(mark.result)
        self.is_boxed = isinstance(marked, BoxType)
        self.type = marked.content if isinstance(marked, BoxType) else marked.object_type
        kind = mark.flags[0]
        self.is_derived = kind in ("derivedself", "derivedselfonly", "delegatingselfallocated")
        self.is_instance = self.is_derived or marked is self.type
        """Whether the elements are inside a class instance."""
        if kind in ("rootself", "crossmodulerootself", "derivedself") and types.kind(self.type):
            roots = [((field.name,), field.type) for field in types.fields(self.type)]
        else:
            roots = [] if self.is_derived else [((), self.type)]
        parts = [
            (path, not types.is_trivial(type)) for root in roots for path, type in _leaves(*root)
        ]
        if self.is_derived:
            parts += [(SUPERCLASS, False), (IN_BOX, False)]
        self.elements = [
            VariableElement(path, 1 << (first_bit + index), needs_destroy)
            for index, (path, needs_destroy) in enumerate(parts)
        ]

    @cached_property
    def _masks(self) -> dict[Path, int]:
        masks: dict[Path, int] = {}
        for element in self.elements:
            for length in range(len(element.path) + 1):
                prefix = element.path[:length]
                masks[prefix] = masks.get(prefix, 0) | element.bit
        return masks

    @cached_property
    def _paths(self) -> set[Path]:
        return {element.path for element in self.elements}

    def mask(self, path: Path = ()) -> int:
        """The elements at or below `path`."""
        return self._masks.get(path, 0)

    def enclosing(self, path: Path) -> int:
        """The element that `path` lies strictly inside, if any."""
        outer = (path[:length] for length in range(len(path)))
        return next((self.mask(prefix) for prefix in outer if prefix in self._paths), 0)

    def select(self, mask: int) -> list[VariableElement]:
        return [element for element in self.elements if element.bit & mask]

    def name(self, element: VariableElement) -> str:
        allocation = self.mark.operand.owner
        words = allocation.variable if isinstance(allocation, AllocBoxOp | AllocStackOp) else None
        names = [w.split('"')[1] for w in (words.words if words else ()) if w.startswith('name "')]
        root = "self" if "self" in self.mark.flags[0] else next(iter(names), "variable")
        return ".".join(map(str, (root, *element.path)))

    def project(self, cursor: InsertionCursor, base: SSAValue, path: Path) -> SSAValue:
        """The address of `path` within `base`, an address or a borrowed instance."""
        for step in path:
            if isinstance(step, int):
                base = cursor.value(TupleElementAddrOp(base, index=IntAttr(step)))
                continue
            assert isinstance(self.type, NominalType)
            projection = RefElementAddrOp if self.is_instance else StructElementAddrOp
            field = Member(self.type.path, step)
            base = cursor.value(projection(base, field=field, types=self.types))
        return base
