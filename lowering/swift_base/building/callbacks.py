"""The two things for which building and the library need the walk, which stands above them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from silad.lowering.swift_base.model.types import Type

if TYPE_CHECKING:
    from silad.lowering.swift_base.building.builder import ValueBuilder
    from silad.lowering.swift_base.building.calls import Call


@dataclass(frozen=True)
class Callbacks:
    """Both may lead into the program's own SIL. Whoever starts a `CoreModule` supplies them."""

    finalize: Callable[[ValueBuilder, SSAValue, Type], None]
    """Before a release of a reference of this type: runs each `deinit` that it would cause."""

    call_requirement: Callable[[Call, Type, str], None]
    """Emits a call of a protocol's requirement on a type. It is named as for `Context.method`."""
