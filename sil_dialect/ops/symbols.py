"""The top level of a SIL module: functions, globals, tables and differentiability witnesses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from xdsl.dialects.builtin import LocationAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, Region
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, NoTerminator, SymbolOpInterface

from ad_dialect.functions import IndexSubset
from sil_dialect.attributes import Member, Words
from sil_dialect.function_types import FunctionType
from sil_dialect.ops.instruction import with_text_restored
from sil_dialect.types import GenericSignature, SwiftType

LINKAGES = frozenset(
    "public public_non_abi non_abi package package_non_abi hidden shared private "
    "public_external package_external hidden_external shared_external".split()
)


class Entity(IRDLOperation):
    """An op outside function bodies. It is built from its properties; None leaves one out."""

    flag_words = opt_prop_def(Words, prop_name="flags")

    def __init__(
        self,
        *,
        flags: Iterable[str] = (),
        region: Region | None = None,
        location: LocationAttr | None = None,
        **properties: Attribute | str | None,
    ):
        given = {
            name: StringAttr(value) if isinstance(value, str) else value
            for name, value in properties.items()
            if value is not None
        }
        if words := tuple(flags):
            given["flags"] = Words(words)
        regions = [region or Region()] if self.get_irdl_definition().regions else []
        Operation.__init__(self, properties=given, regions=regions, location=location)

    @classmethod
    def create(cls, **parts: Any) -> Self:
        return with_text_restored(super().create(**parts))

    @property
    def flags(self) -> tuple[str, ...]:
        """What SIL puts in brackets, such as `ossa` or `_semantics "array.count"`."""
        return self.flag_words.words if self.flag_words else ()

    @flags.setter
    def flags(self, words: Iterable[str]) -> None:
        self.flag_words = Words(kept) if (kept := tuple(words)) else None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        from sil_dialect.text.mlir import parse_entity

        return parse_entity(cls, parser)

    def print(self, printer: Printer) -> None:
        from sil_dialect.text.mlir import print_entity

        print_entity(self, printer)


@irdl_op_definition
class FuncOp(Entity):
    """`FuncOp(sym_name="f", function_type=type, linkage="hidden", flags=["ossa"], region=body)`.

    The reader may put off parsing a body until `body` is first asked for. Until then `walk` and
    `verify` see an empty region.
    """

    name = "sil.func"
    sym_name = prop_def(StringAttr)
    linkage = prop_def(StringAttr)
    function_type = prop_def(FunctionType)
    generic_names = opt_prop_def(Words)
    region = region_def()
    traits = traits_def(IsolatedFromAbove(), SymbolOpInterface())

    def defer_body(self, read: Callable[[], Region]) -> None:
        vars(self)["_read_body"] = read

    @property
    def is_loaded(self) -> bool:
        return "_read_body" not in vars(self)

    @property
    def body(self) -> Region:
        if not self.is_loaded:
            vars(self)["_read_body"]().move_blocks(self.region)
            del vars(self)["_read_body"]
        return self.region

    @property
    def is_declaration(self) -> bool:
        return self.is_loaded and self.region.first_block is None

    @property
    def has_ownership(self) -> bool:
        return "ossa" in self.flags

    @property
    def semantics(self) -> list[str]:
        """The strings of its `@_semantics` attributes."""
        return [flag.split('"')[1] for flag in self.flags if flag.startswith('_semantics "')]

    def clone_without_regions(self, *arguments: Any, **keywords: Any) -> Self:
        _ = self.body
        return super().clone_without_regions(*arguments, **keywords)

    def verify_(self) -> None:
        from sil_dialect.verification import verify_function

        verify_function(self)


@irdl_op_definition
class GlobalOp(Entity):
    """The last instruction of `initializer`, if it has any, gives the static initial value."""

    name = "sil.global"
    sym_name = prop_def(StringAttr)
    linkage = prop_def(StringAttr)
    type = prop_def(SwiftType)
    initializer = region_def()
    traits = traits_def(IsolatedFromAbove(), SymbolOpInterface(), NoTerminator())


@irdl_op_definition
class DifferentiabilityWitnessOp(Entity):
    """Says that `original` is differentiable, and by which functions once they exist.

    `kind` is "reverse", "forward" or "linear". One that is only declared has the flag
    "declaration".
    """

    name = "sil.differentiability_witness"
    original = prop_def(SymbolRefAttr)
    linkage = prop_def(StringAttr)
    kind = prop_def(StringAttr)
    parameter_indices = prop_def(IndexSubset)
    result_indices = prop_def(IndexSubset)
    signature = opt_prop_def(GenericSignature)
    jvp = opt_prop_def(SymbolRefAttr)
    vjp = opt_prop_def(SymbolRefAttr)

    @property
    def is_declaration(self) -> bool:
        return "declaration" in self.flags

    def verify_(self) -> None:
        from sil_dialect.verification import verify_witness

        verify_witness(self)


@irdl_op_definition
class MethodEntryOp(Entity):
    """A line of a vtable or witness table. Its flags may be "inherited" or "override"."""

    name = "sil.method_entry"
    member = prop_def(Member)
    formal_type = opt_prop_def(SwiftType)
    function = opt_prop_def(SymbolRefAttr)


@irdl_op_definition
class AssociatedTypeEntryOp(Entity):
    name = "sil.associated_type_entry"
    identifier = prop_def(StringAttr)
    type = prop_def(SwiftType)


@irdl_op_definition
class ConformanceEntryOp(Entity):
    """A line of a witness table that points at another conformance, which types also tell."""

    name = "sil.conformance_entry"
    text = prop_def(StringAttr)


class Table(Entity):
    entries = region_def()
    traits = traits_def(NoTerminator())

    @property
    def methods(self) -> list[MethodEntryOp]:
        return [entry for entry in self.entries.ops if isinstance(entry, MethodEntryOp)]


@irdl_op_definition
class VTableOp(Table):
    """`class_name` is the `path` of the class."""

    name = "sil.vtable"
    class_name = prop_def(StringAttr)


@irdl_op_definition
class WitnessTableOp(Table):
    """The conformance of `type`, written over the parameters of `signature`, to `protocol`."""

    name = "sil.witness_table"
    linkage = prop_def(StringAttr)
    type = prop_def(SwiftType)
    protocol = prop_def(StringAttr)
    module = prop_def(StringAttr)
    signature = opt_prop_def(GenericSignature)
    generic_names = opt_prop_def(Words)


@irdl_op_definition
class DefaultWitnessTableOp(Table):
    name = "sil.default_witness_table"
    linkage = prop_def(StringAttr)
    protocol = prop_def(StringAttr)


@irdl_op_definition
class DeinitOp(Entity):
    """The deinitializer of a noncopyable type."""

    name = "sil.moveonlydeinit"
    type_name = prop_def(StringAttr)
    function = prop_def(SymbolRefAttr)


@irdl_op_definition
class PropertyOp(Entity):
    """A descriptor by which key paths in other modules reach a property."""

    name = "sil.property"
    text = prop_def(StringAttr)


@irdl_op_definition
class StageOp(Entity):
    """ "raw", "canonical" or "lowered"."""

    name = "sil.stage"
    stage = prop_def(StringAttr)


def functions_of(module: Operation) -> Mapping[str, FuncOp]:
    """The functions of a module by symbol. No body is read."""
    return {op.sym_name.data: op for op in module.regions[0].ops if isinstance(op, FuncOp)}


OPS = [
    FuncOp,
    GlobalOp,
    DifferentiabilityWitnessOp,
    MethodEntryOp,
    AssociatedTypeEntryOp,
    ConformanceEntryOp,
    VTableOp,
    WitnessTableOp,
    DefaultWitnessTableOp,
    DeinitOp,
    PropertyOp,
    StageOp,
]
