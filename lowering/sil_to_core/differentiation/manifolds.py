"""
Writes to the stored numbers of a type that has fewer ways to move than numbers.

Such a write may change a value in a direction that its `TangentVector` lacks, and of which a
registered derivative knows nothing. Swift refuses to differentiate it. Here each is marked, so that
a derivative that passes through one takes the bodies of those functions instead.
"""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block

from ad_dialect.emit import Emitter, constant_value
from ad_dialect.requests import OFF_MANIFOLD, ON_MANIFOLD, WitnessOp
from silad.lowering.sil_to_core.differentiation.tangent_maps import TangentMap
from silad.lowering.sil_to_core.differentiation.tangents.parts import NoTangent, tangent_type
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.building.program import CoreModule
from silad.lowering.swift_base.model.leaves import CORE_TYPES, FLOAT_LEAVES
from silad.lowering.swift_base.model.types import Component, Type, TypeKind
from silad.lowering.swift_base.model.values import Atom, Static, Value


def _count_numbers(type: Type) -> int:
    return sum(leaf in FLOAT_LEAVES for leaf in type.leaves)


def constrained_leaves(program: CoreModule, type: Type) -> Collection[int]:
    """The numbers of a struct that its own `move(by:)` cannot change one by one."""
    known = program.charts.constrained
    if type not in known:
        known[type] = ()
        if type.is_users and type.kind is TypeKind.RECORD and _count_numbers(type) > 1:
            with suppress(NoTangent):
                if _count_numbers(tangent_type(type)) < _count_numbers(type):
                    charts = (chart for chart in TangentMap(type).charts if chart.type is type)
                    known[type] = [leaf for x in charts if x.is_constrained for leaf in x.rows]
    return known[type]


def _marked(b: ValueBuilder, leaf: str, atom: Atom) -> Atom:
    if isinstance(atom, Static) or constant_value(atom) is not None:
        return atom
    program, marks = b.program, b.program.charts.marks
    if leaf not in marks:
        marks[leaf] = mark = program.declare("swift.off_manifold", [leaf], [leaf], b.location)
        mark.body.add_block(block := Block(arg_types=[CORE_TYPES[leaf]]))
        Emitter(block, None, b.location).insert(func.ReturnOp(*block.args))
    return b.call(marks[leaf].sym_name.data, [atom], [CORE_TYPES[leaf]])[0]


def constructed(b: ValueBuilder, value: Value) -> Value:
    """A struct that has just been made of its properties."""
    atoms = list(value.atoms)
    for leaf in constrained_leaves(b.program, value.type):
        atoms[leaf] = _marked(b, value.type.leaves[leaf], atoms[leaf])
    return Value(value.type, tuple(atoms))


class _Constrained(Place):
    def __init__(self, inner: Place):
        super().__init__(inner.b, inner.type)
        self.inner = inner

    def read(self, leaf: int) -> Atom:
        return self.inner.read(leaf)

    def write(self, leaf: int, atom: Atom) -> None:
        name = self.type.leaves[leaf]
        self.inner.write(leaf, _marked(self.b, name, atom) if name in FLOAT_LEAVES else atom)

    def part(self, type: Type, start: int) -> Place:
        return _Constrained(self.inner.part(type, start))


def stored_property(place: Place, owner: Type, field: Component) -> Place:
    leaves = constrained_leaves(place.b.program, owner)
    return _Constrained(place) if any(field.start <= x < field.stop for x in leaves) else place


def resolve_marks(program: CoreModule) -> None:
    """Once all of the program's code has been emitted. They stay only if a witness heeds them."""
    module, marks = program.module, {x.sym_name.data: x for x in program.charts.marks.values()}
    if any(ON_MANIFOLD in op.attributes for op in module.ops):
        for name, mark in marks.items():
            witness = WitnessOp(name, [0], [0], transpose=name)
            witness.attributes[OFF_MANIFOLD], witness.location = UnitAttr(), mark.location
            module.body.block.add_op(witness)
    elif marks:
        for op in list(module.walk()):
            if isinstance(op, func.CallOp) and op.callee.string_value() in marks:
                op.results[0].replace_all_uses_with(op.operands[0])
                op.detach()
                op.erase()
        for mark in marks.values():
            mark.detach()
