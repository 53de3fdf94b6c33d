"""
Finds how a type's storage corresponds to its `TangentVector`.

Stored properties are matched by name, as Swift matches them. For what is left, `move(by:)` decides:
if it only adds, properties are paired as they can be, and otherwise it gives a chart.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from silad.lowering.sil_to_core.differentiation.tangents.arithmetic import (
    adds_integers,
    only_adds,
    operations,
)
from silad.lowering.sil_to_core.differentiation.tangents.charts import Chart
from silad.lowering.sil_to_core.differentiation.tangents.collections import EachEntry, array_part
from silad.lowering.sil_to_core.differentiation.tangents.objects import (
    ClassInstance,
    Erased,
    SharedStorage,
    TwinStorage,
    contents_type,
)
from silad.lowering.sil_to_core.differentiation.tangents.parts import NoTangent, Part, tangent_type
from silad.lowering.sil_to_core.differentiation.tangents.values import (
    Constant,
    EachCase,
    EachField,
    Number,
    Optional,
    Placed,
)
from silad.lowering.swift_base.model.boundary import ARRAYS, holds_floats, may_share_state
from silad.lowering.swift_base.model.leaves import FLOAT_LEAVES
from silad.lowering.swift_base.model.types import Component, Type, TypeKind

_SEQUENCES = (*ARRAYS, "ArraySlice")
_CONTAINERS = (*_SEQUENCES, "Dictionary", "Optional", "Repeated")
_ERASED = ("AnyDerivative", "AnyDifferentiable")

_LARGEST_CHART = 1024
"""In entries of its matrix, each of which takes code."""


def part_of(type: Type) -> Part:
    """For all of a `Differentiable` type and all of its tangent."""
    return _Matcher().whole(type, tangent_type(type))


def _mismatch(type: Type, tangent: Type) -> NoTangent:
    return NoTangent(f"cannot match '{type}' with its tangent type '{tangent}'")


def _library_name(type: Type) -> str:
    return "" if type.is_users else type.name


def _numeric(fields: Sequence[Component]) -> list[Component]:
    return [field for field in fields if holds_floats(field.type) and not field.no_derivative]


def _as_field(type: Type) -> Component:
    return Component("", type, 0, len(type.leaves))


def _has_tangent(type: Type) -> bool:
    return type.table.context.tangent_type(type.swift) is not None


def _is_tangent_of(type: Type, field: Component) -> bool:
    if field.no_derivative or not _has_tangent(field.type):
        return False
    return type in (field.type, tangent_type(field.type)) or field.type.name in _CONTAINERS


def _is_repeated(tangent: Type, field: Component) -> bool:
    """Whether a property describes the value, as a shape does, rather than being added to it."""
    return not holds_floats(field.type) and not adds_integers(tangent)


def _wrapped_value(wrapper: Component) -> Component | None:
    """The property that a wrapper stores."""
    if wrapper.name.startswith("_") and wrapper.type.kind is TypeKind.RECORD:
        for field in wrapper.type.fields:
            if field.name == "wrappedValue":
                start = wrapper.start + field.start
                return Component(wrapper.name[1:], field.type, start, wrapper.start + field.stop)
    return None


def _float_leaves(fields: Sequence[Component]) -> list[int] | None:
    """Those with a derivative, or None if a number lies in an object or in a case."""
    leaves: list[int] = []
    for field in _numeric(fields):
        if field.type.kind is TypeKind.RECORD:
            inner = _float_leaves(field.type.fields)
        else:
            inner = [0] if field.type.leaves[0] in FLOAT_LEAVES else None
        if inner is None:
            return None
        leaves += [field.start + leaf for leaf in inner]
    return leaves


@dataclass(frozen=True)
class _Matcher:
    around: tuple[tuple[Type, Type], ...] = ()
    owner: Type | None = None
    """The innermost type that is being matched with its own `TangentVector`."""

    def whole(self, type: Type, tangent: Type) -> Part:
        return EachField(type, tangent, self._pieces(type, tangent))

    def _within(self, field: Component, partner: Component) -> list[Placed]:
        return [
            Placed(part, field.start + start, partner.start + at)
            for part, start, at in self._pieces(field.type, partner.type)
        ]

    def _pieces(self, type: Type, tangent: Type) -> list[Placed]:
        if (type, tangent) in self.around:
            raise NoTangent(f"the tangent of the recursive type '{type}' is not supported")
        inner = replace(self, around=(*self.around, (type, tangent)))
        if type.is_users and _has_tangent(type) and tangent_type(type) is tangent:
            inner = replace(inner, owner=type)
        if _library_name(type) in _ERASED and tangent.name == "AnyDerivative":
            return [Placed(Erased(type.fields[0].type, part_of))]
        if type.kind is TypeKind.PRIMITIVE and not type.counted and type.leaves == tangent.leaves:
            return [Placed(Number(type, tangent))] if type.leaves[0] in FLOAT_LEAVES else []
        if _library_name(type) in _CONTAINERS or type.kind is TypeKind.PRIMITIVE:
            return inner._container(type, tangent)
        if type.is_tuple:
            return inner._tuple(type, tangent)
        if type.kind is TypeKind.RECORD:
            return inner._properties(type, tangent)
        if type.kind is TypeKind.CLASS:
            return [Placed(inner._instance(type, tangent))]
        if (
            type.kind is TypeKind.ENUM
            and tangent.kind is not TypeKind.ENUM
            and inner._moves_by_sums()
        ):
            payloads = {case.name: inner._payload(case.type, tangent) for case in type.fields}
            return [Placed(EachCase(type, tangent, payloads))]
        raise _mismatch(type, tangent)

    def _payload(self, type: Type, tangent: Type) -> Part:
        if not holds_floats(type):
            raise NoTangent(f"a case of '{self.owner}' has no number for '{tangent}'")
        return self.whole(type, tangent)

    def _container(self, type: Type, tangent: Type) -> list[Placed]:
        name, other = type.name, _library_name(tangent)
        if name in _SEQUENCES and other in _SEQUENCES:
            each = self.whole(type.arguments[0], tangent.arguments[0])
            return [Placed(array_part(type, tangent, each))]
        if name == other == "Optional":
            wrapped = self.whole(type.arguments[0], tangent.arguments[0])
            return [Placed(Optional(type, tangent, wrapped))]
        if name == other == "Dictionary" and type.arguments[0] is tangent.arguments[0]:
            each = self.whole(type.arguments[1], tangent.arguments[1])
            return [Placed(EachEntry(type, tangent, each))]
        if name == other == "Repeated":
            (value, count), (step, steps) = type.fields, tangent.fields
            return [
                *self._within(value, step),
                Placed(Constant(count.type), count.start, steps.start),
            ]
        if tangent.kind is TypeKind.RECORD and other not in _CONTAINERS:
            if len(partners := _numeric(tangent.fields)) == 1:
                return self._within(_as_field(type), partners[0])
        raise _mismatch(type, tangent)

    def _tuple(self, type: Type, tangent: Type) -> list[Placed]:
        fields = type.fields
        if type is not tangent:
            fields = [field for field in fields if _has_tangent(field.type)]
            fields = fields or _numeric(type.fields)
        # The tangent of a tuple with one differentiable element is that element's.
        partners = [_as_field(tangent)] if len(fields) == 1 else tangent.fields
        if len(fields) != len(partners) or (len(fields) > 1 and not tangent.is_tuple):
            raise _mismatch(type, tangent)
        return [piece for pair in zip(fields, partners) for piece in self._within(*pair)]

    def _instance(self, type: Type, tangent: Type) -> Part:
        pieces = self._properties(type, tangent)
        if tangent.kind is TypeKind.CLASS:
            fields = EachField(contents_type(type), contents_type(tangent), pieces)
            if len(pieces) < len(tangent.fields):
                raise _mismatch(type, tangent)
            return TwinStorage(type, tangent, fields)
        fields = EachField(contents_type(type), tangent, pieces)
        return ClassInstance(type, fields) if _has_tangent(type) else SharedStorage(type, fields)

    def _properties(self, type: Type, tangent: Type) -> list[Placed]:
        is_like = _library_name(type) == _library_name(tangent) and (
            tangent.kind is TypeKind.RECORD or type.kind is tangent.kind
        )
        partners = {x.name: x for x in (tangent.fields if is_like else [_as_field(tangent)])}
        pieces: list[Placed] = []
        fields: list[Component] = []
        for stored in type.fields:
            field = stored if stored.name in partners else _wrapped_value(stored) or stored
            partner = partners.get(field.name)
            if partner and _is_tangent_of(partner.type, field):
                pieces += self._within(field, partners.pop(field.name))
            elif partner and partner.type is field.type and _is_repeated(tangent, partner):
                pieces.append(Placed(Constant(field.type), field.start, partner.start))
            else:
                fields += _numeric([stored])
        extra = _numeric(list(partners.values()))
        if not extra and not any(_has_tangent(field.type) for field in fields):
            return pieces
        is_named = any(piece.varying for piece in pieces)
        if self._moves_by_sums():
            with suppress(NoTangent):
                return pieces + self._paired(type, tangent, fields, extra)
            if len(fields) == 1 and not is_named:
                with suppress(NoTangent):
                    return self._within(fields[0], _as_field(tangent))
        all_partners = tangent.fields if is_like else extra
        if chart := self._chart(type, tangent, type.fields, all_partners, is_named):
            return [chart]
        if chart := self._chart(type, tangent, fields, extra, shares_names=False):
            return [*pieces, chart]
        if not extra:
            raise NoTangent(f"'{tangent}' has no stored property for '{type}.{fields[0].name}'")
        raise _mismatch(type, tangent)

    def _moves_by_sums(self) -> bool:
        if self.owner is None:
            return True
        names = operations(self.owner, "Differentiable", "move")
        if tangent_type(self.owner) is self.owner:
            names |= operations(self.owner, "AdditiveArithmetic", "+")
        return bool(names) and only_adds(names)

    def _chart(
        self,
        type: Type,
        tangent: Type,
        fields: Sequence[Component],
        partners: Sequence[Component],
        shares_names: bool,
    ) -> Placed | None:
        rows, columns = _float_leaves(fields), _float_leaves(partners)
        if type is not self.owner or may_share_state(type) or not rows or not columns:
            return None
        fits = len(columns) <= len(rows) <= _LARGEST_CHART // len(columns)
        if not fits or not operations(type, "Differentiable", "move"):
            return None
        return Placed(Chart(type, tangent, rows, columns, shares_names))

    def _paired(
        self, type: Type, tangent: Type, fields: Sequence[Component], partners: Sequence[Component]
    ) -> list[Placed]:
        """By names that differ in their underscores, or as the last one on each side."""
        named = {partner.name.strip("_"): partner for partner in partners}
        pairs = [(field, named.pop(field.name.strip("_"), None)) for field in fields]
        if len(named) > 1 or len(fields) != len(partners):
            raise _mismatch(type, tangent)
        pieces: list[Placed] = []
        for field, partner in pairs:
            pieces += self._within(field, partner or named.popitem()[1])
        return pieces
