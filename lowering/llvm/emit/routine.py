"""Functions that are added to a module when its code first calls them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.llvm import LinkageAttr
from xdsl.ir import Attribute, Operation, SSAValue

from silad.lowering.llvm.emit import extension
from silad.lowering.llvm.emit.builder import LLVMBuilder, LLVMModule, Prototype
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.types import ptr

COLD = ("cold", "noinline")


@dataclass(frozen=True)
class Routine:
    """One of ours, whose first parameter is the context; without a body, one of the C library."""

    prototype: Prototype
    body: Callable[..., SSAValue | None] | None = None
    alias: str | None = None
    """The only alias class that a call reads or writes, as far as its caller can tell."""

    def _require(self, unit: LLVMModule) -> None:
        if self.prototype.name in unit.functions:
            return
        if self.body is None:
            unit.declare(self.prototype)
            return
        if unit.imports_runtime and "noinline" in self.prototype.attributes:
            unit.declare(self.prototype)
            unit.imports.add(self)
            return
        with unit.define(self.prototype) as inner:
            result = self.body(inner, *inner.arguments[1:])
            if result is None:
                inner.ret()
            else:
                inner.ret(result)

    def run(self, b: LLVMBuilder, *arguments: Int) -> Operation:
        self._require(b.unit)
        context = () if self.body is None else (b.context,)
        call = b.call(self.prototype, (*context, *arguments), self.alias)
        if b.is_compact and self.body is not None:
            call.attributes[extension.NO_INLINE] = UnitAttr()
        return call

    def __call__(self, b: LLVMBuilder, *arguments: Int) -> SSAValue:
        return self.run(b, *arguments).results[0]

    def export(self, unit: LLVMModule) -> None:
        """Makes the routine callable from outside the module."""
        self._require(unit)
        unit.functions[self.prototype.name].linkage = LinkageAttr("external")

    def pointer(self, b: LLVMBuilder) -> SSAValue:
        self._require(b.unit)
        return b.symbol(self.prototype.name)


def routine(
    *inputs: Attribute,
    result: Attribute | None = None,
    attributes: tuple[str, ...] = (),
    alias: str | None = None,
) -> Callable[[Callable[..., SSAValue | None]], Routine]:
    """Decorates a function of a builder and the parameters, which emits the routine's body."""

    def decorate(body: Callable[..., SSAValue | None]) -> Routine:
        name = f"silad.{body.__module__.rpartition('.')[2]}.{body.__name__.lstrip('_')}"
        return Routine(Prototype(name, (ptr, *inputs), result, attributes), body, alias)

    return decorate
