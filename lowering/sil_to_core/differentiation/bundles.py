"""`@differentiable` function values. A derivative is lowered only where it is called."""

from __future__ import annotations

from dataclasses import dataclass

from silad.lowering.sil_to_core.differentiation.derived import call_derivative
from silad.lowering.sil_to_core.differentiation.linear_maps import call_transpose
from silad.lowering.swift_base.building.calls import Call, Callee
from silad.lowering.swift_base.building.dispatch import erased_signature, invoke, with_static
from silad.lowering.swift_base.model.values import Static, Value


@dataclass(frozen=True)
class Bundle(Callee):
    """Its parts are the original function, then those of `given`. The others are derived."""

    wrt: tuple[int, ...]
    of: tuple[int, ...]
    given: tuple[str, ...] = ()

    def call(self, call: Call, this: Static) -> None:
        invoke(call, this.parts[0])


@dataclass(frozen=True)
class BundlePart(Callee):
    """The "jvp", "vjp" or "transpose" of the bundle that is its only part."""

    kind: str

    def call(self, call: Call, this: Static) -> None:
        call_part(call, this.parts[0], self.kind)


def call_part(call: Call, bundle: Value, kind: str) -> None:
    def action(inner: Call, static: Static) -> None:
        head = static.head
        assert isinstance(head, Bundle)
        if kind in head.given:
            invoke(inner, static.parts[1 + head.given.index(kind)])
        elif kind == "transpose":
            call_transpose(inner, static.parts[0], head.wrt)
        else:
            call_derivative(inner, static.parts[0], kind, head.wrt, head.of)

    wanted = None if bundle.static else erased_signature(bundle.type)
    indices = None if bundle.static else bundle.type.function.bundle_indices()

    def accepts(static: Static) -> bool:
        head = static.head
        if indices is None or not isinstance(head, Bundle):
            return False
        wrt, of = indices
        return head.wrt == wrt and head.of[:1] == of[:1] and erased_signature(static.type) == wanted

    with_static(call, bundle, (kind, wanted, indices), accepts, action)


def is_derived(bundle: Value) -> bool:
    """Whether all the derivatives of a bundle are known to be the engine's."""
    static = bundle.static
    return static is not None and isinstance(static.head, Bundle) and not static.head.given
