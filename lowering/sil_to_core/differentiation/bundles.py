"""`@differentiable` function values. A derivative is lowered only where it is called."""

from __future__ import annotations

from dataclasses import dataclass

from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from silad.lowering.sil_to_core.calls import Call
from silad.lowering.sil_to_core.differentiation.derived import call_derivative
from silad.lowering.sil_to_core.dispatch import erased_signature, invoke, with_static
from silad.lowering.sil_to_core.functions import Closure, NamedFunction
from silad.lowering.sil_to_core.values import Head, Static, Value


@dataclass(frozen=True)
class Bundle(Head):
    """Its parts are the original function, then those of `given`. The others are derived."""

    wrt: tuple[int, ...]
    of: tuple[int, ...]
    given: tuple[str, ...] = ()

    def call(self, call: Call, this: Static) -> None:
        invoke(call, this.parts[0])


@dataclass(frozen=True)
class BundlePart(Head):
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
        else:
            call_derivative(inner, static.parts[0], kind, head.wrt, head.of)

    wanted = None if bundle.static else erased_signature(bundle.type)
    indices = None if bundle.static else bundle.type.function.bundle_indices()

    def accepts(static: Static) -> bool:
        head = static.head
        return (
            isinstance(head, Bundle)
            and (head.wrt, head.of[:1]) == (indices and (indices[0], indices[1][:1]))
            and erased_signature(static.type) == wanted
        )

    with_static(call, bundle, (kind, wanted, indices), accepts, action)


def is_derived(bundle: Value) -> bool:
    """Whether all the derivatives of a bundle are known to be the engine's."""
    static = bundle.static
    return static is not None and isinstance(static.head, Bundle) and not static.head.given


def is_converted_derivative(function: Value) -> bool:
    """Whether this is a derived part of a bundle, inside thunks that only change its convention."""
    while (static := function.static) and isinstance(static.head, Closure):
        thunk = static.parts[0].static
        symbol = thunk and isinstance(thunk.head, NamedFunction) and try_demangle(thunk.head.symbol)
        if (
            not symbol
            or symbol.kind is not SymbolKind.REABSTRACTION_THUNK
            or len(static.parts) != 2
        ):
            return False
        function = static.parts[1]
    return (
        static is not None and isinstance(static.head, BundlePart) and is_derived(static.parts[0])
    )
