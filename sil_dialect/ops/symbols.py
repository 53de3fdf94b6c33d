"""The top level of a SIL module: functions, globals, tables and differentiability witnesses."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import BlockArgument, Operation, Region
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def, region_def, traits_def
from xdsl.traits import IsolatedFromAbove, NoTerminator, SymbolOpInterface
from xdsl.utils.exceptions import VerifyException

from ad_dialect.diagnostics import compile_error
from ad_dialect.functions import Derivative, IndexSubset, check_indices, type_under_witness
from ad_dialect.uses import verify_uses
from sil_dialect.declarations.entity import Entity
from sil_dialect.types import GenericSignature, SwiftType
from sil_dialect.types.attributes import Member, Words
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext, require_type
from sil_dialect.typesystem.derivatives import derivative_type

LINKAGES = frozenset(
    "public public_non_abi non_abi package package_non_abi hidden shared private "
    "public_external package_external hidden_external shared_external".split()
)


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
    effects = opt_prop_def(Words)
    """What the optimizer lists before the first block, such as `global: read`."""
    region = region_def()
    traits = traits_def(IsolatedFromAbove(), SymbolOpInterface())

    def defer_body(
        self, read: Callable[[], Region], mentions: Callable[[str], bool] | None = None
    ) -> None:
        vars(self).update(_read_body=read, _mentions=mentions)

    def may_mention(self, text: str) -> bool:
        """False only if the body has not been read, and its SIL does not hold this text."""
        mentions = vars(self).get("_mentions")
        return self.is_loaded or mentions is None or mentions(text)

    @property
    def is_loaded(self) -> bool:
        return "_read_body" not in vars(self)

    def load_body(self) -> None:
        if not self.is_loaded:
            vars(self)["_read_body"]().move_blocks(self.region)
            del vars(self)["_read_body"]

    @property
    def body(self) -> Region:
        self.load_body()
        return self.region

    @property
    def inputs(self) -> tuple[BlockArgument, ...]:
        """The arguments of its body, without the addresses of its results."""
        arguments = self.body.blocks[0].args
        return arguments[len(arguments) - len(self.function_type.parameters) :]

    @property
    def is_declaration(self) -> bool:
        return self.is_loaded and self.region.first_block is None

    @property
    def has_ownership(self) -> bool:
        return "ossa" in self.flags

    @property
    def ownership_flags(self) -> list[str]:
        """Those that a copy of its body needs."""
        return ["ossa"] if self.has_ownership else []

    @property
    def semantics(self) -> list[str]:
        """The strings of its `@_semantics` attributes."""
        return [flag.split('"')[1] for flag in self.flags if flag.startswith('_semantics "')]

    def load(self) -> None:
        super().load()
        self.load_body()

    def verify_(self) -> None:
        if self.linkage.data not in LINKAGES:
            raise VerifyException(f"'{self.linkage.data}' is no linkage")
        if (entry := self.region.first_block) is None:
            return
        types = TypeContext.of(self)
        expected = types.body_type(self.function_type).argument_types
        if len(expected) != len(entry.args):
            raise VerifyException(
                f"expected {len(expected)} entry arguments, not {len(entry.args)}"
            )
        for argument, type in zip(entry.args, expected):
            require_type(types, f"entry argument {argument.index}", type_of(argument), type)
        if (branch := entry.first_use) is not None:
            raise compile_error(branch.operation, "nothing may branch to the entry block")
        verify_uses(self.region)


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
        if (module := self.parent_op()) is None:
            return
        types = TypeContext.of(self)
        original = _function(module, self.original).function_type.constrained(self.signature)
        indices = self.parameter_indices.data, self.result_indices.data
        check_indices(original, *indices)
        original = _type_under_witness(original, self.original, *indices, self)
        kinds: tuple[Derivative, ...] = ("jvp", "vjp")
        for kind, symbol in zip(kinds, (self.jvp, self.vjp)):
            if symbol:
                found = _function(module, symbol).function_type
                expected = derivative_type(types, original, kind, *indices)
                require_type(types, f"the {kind.upper()}", found, expected)


@irdl_op_definition
class MethodEntryOp(Entity):
    """A line of a vtable or witness table. Its flags may be "inherited" or "override"."""

    name = "sil.method_entry"
    member = prop_def(Member)
    formal_type = opt_prop_def(SwiftType)
    function = opt_prop_def(SymbolRefAttr)

    def may_have_type(self, formal_type: SwiftType | None) -> bool:
        """Both an entry and an instruction may leave the type out, if there are no overloads."""
        return formal_type is None or self.formal_type in (None, formal_type)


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

    def verify_(self) -> None:
        if self.stage.data not in ("raw", "canonical", "lowered"):
            raise VerifyException("expected the stage 'raw', 'canonical' or 'lowered'")


def functions_of(module: Operation) -> Mapping[str, FuncOp]:
    """The functions of a module by symbol. No body is read."""
    return {op.sym_name.data: op for op in module.regions[0].ops if isinstance(op, FuncOp)}


def _type_under_witness(
    original: FunctionType,
    symbol: SymbolRefAttr,
    parameters: Sequence[int],
    results: Sequence[int],
    scope: Operation,
) -> FunctionType:
    """The derivatives of a reabstraction thunk take the wrapped function with its derivatives."""
    *others, last = original.parameters
    module = scope.get_toplevel_object()
    if not isinstance(last.type, FunctionType) or not isinstance(module, ModuleOp):
        return original
    function = _find_function(module, symbol)
    if function is None or "reabstraction_thunk" not in function.flags:
        return original
    bundle = replace(last, type=last.type.bundled(False, parameters, results))
    return replace(original, parameters=(*others, bundle))


type_under_witness.register(FunctionType, _type_under_witness)


def _function(module: Operation, symbol: SymbolRefAttr) -> FuncOp:
    if (found := _find_function(module, symbol)) is None:
        raise VerifyException(f"there is no function @{symbol.root_reference.data}")
    return found


def _find_function(module: Operation, symbol: SymbolRefAttr) -> FuncOp | None:
    """Looks a function up in a table that is rebuilt only when it proves stale."""
    name = symbol.root_reference.data
    found = vars(module).get("_sil_functions", {}).get(name)
    if found is None or found.parent_op() is not module or found.sym_name.data != name:
        table = vars(module)["_sil_functions"] = functions_of(module)
        found = table.get(name)
    return found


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
