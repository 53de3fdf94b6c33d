"""The walk over the library's code: a body of its own, or one in which it has been inlined."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Operation

from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.symbols import FuncOp
from silad.lowering.sil_to_core.walk.frame import Frame, Handler, Meaning, handler_of
from silad.lowering.sil_to_core.walk.raw_storage import refuse_raw_storage
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.emitters.registry import is_library_symbol
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Invalid, Unsupported

_HANDLERS: dict[type[Operation], Callable[[Frame, Any], Meaning | None]] = {}


def lowers_in_library(*ops: type[Operation]) -> Callable[[Handler], Handler]:
    """As `lowers`, for an instruction that needs more care there than in the program's code."""

    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(ops, handler))
        return handler

    return register


def _described(type: Type) -> str:
    return "a closure" if type.kind is TypeKind.FUNCTION else str(type)


class MissingFunction(Unsupported):
    """Names the library function that the program calls, and the first cause within it."""

    def __init__(self, call: Call, symbol: str, cause: Exception | str = ""):
        types = ", ".join(_described(argument.type) for argument in call.arguments)
        self.cause: str = str(cause)
        if isinstance(cause, MissingFunction):
            self.cause = cause.cause or f"it calls '{cause.name}'"
        self.name = readable_name(symbol)
        message = f"the library function '{self.name}' is not supported for ({types})"
        super().__init__(f"{message}: {self.cause}" if self.cause else message)


class CanonicalFrame(Frame):
    """For the program's functions, once swiftc has inlined the library's transparent ones."""

    def handler(self, op: Operation) -> Callable[[Frame, Any], Meaning | None]:
        return _HANDLERS.get(type(op)) or handler_of(op)


class OptimizedFrame(CanonicalFrame):
    """For all functions of a module into which swiftc has inlined whatever it could."""

    def handler(self, op: Operation) -> Callable[[Frame, Any], Meaning | None]:
        refuse_raw_storage(op, self.b.types.context)
        return super().handler(op)


class LibraryFrame(CanonicalFrame):
    """All stands at the line of the call. If one instruction is refused, so is the call."""

    def run(self) -> None:
        try:
            super().run()
        except Invalid:
            raise
        except Unsupported as error:
            raise MissingFunction(self.call, self.function.sym_name.data, error) from error

    def lower(self, op: Operation) -> None:
        self.b.location = self._site
        if (meaning := self.handler(op)(self, op)) is not None:
            self.meanings[op.results[0]] = meaning


def frame_for(call: Call, function: FuncOp, generics: Sequence[Type]) -> Frame:
    source = call.b.program.source
    if source.library.owns(function):
        return LibraryFrame(call, function, generics)
    if not source.is_canonical:
        return Frame(call, function, generics)
    if source.is_optimized:
        return OptimizedFrame(call, function, generics)
    is_copy = is_library_symbol(function.sym_name.data)
    return (LibraryFrame if is_copy else CanonicalFrame)(call, function, generics)
