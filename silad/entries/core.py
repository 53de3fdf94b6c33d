"""A function in core IR together with its signature, and the building of a function around one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from ad_dialect.requests import DISPLAY_NAME
from silad.lowering.abi.shapes import Field, Shape, Signature, leaves
from silad.lowering.abi.tangent_forms import OwnTangents, StoredTangent, TangentForm, Tangents
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.symbols import Symbols


@dataclass(frozen=True)
class Core:
    module: ModuleOp
    function: func.FuncOp
    signature: Signature

    name: str
    """What diagnostics call it."""

    written: frozenset[int] = frozenset()
    """The parameters whose buffer it may write to."""

    tangents: OwnTangents = OwnTangents()

    serves_any_steps: bool = True
    """Whether the front end would make the same for each derivative of the function."""

    @property
    def symbol(self) -> str:
        return self.function.sym_name.data

    @property
    def parameter_types(self) -> Sequence[Attribute]:
        return self.function.function_type.inputs.data

    @property
    def result_types(self) -> Sequence[Attribute]:
        return self.function.function_type.outputs.data

    def parameter_form(self, index: int) -> TangentForm:
        own = self.tangents.parameters.get(index)
        return own or StoredTangent(self.signature.parameters[index].shape)

    def result_form(self) -> TangentForm:
        own, results = self.tangents.results, enumerate(self.signature.results)
        forms = [own.get(index) or StoredTangent(shape) for index, shape in results]
        return forms[0] if len(forms) == 1 else Tangents(forms)

    def leaf_ranges(self) -> list[range]:
        """Which of the function's arguments each parameter is spread over."""
        counts = (len(leaves(field.shape)) for field in self.signature.parameters)
        starts = list(accumulate(counts, initial=0))
        return [range(start, stop) for start, stop in zip(starts, starts[1:])]


class Wrapper:
    """A new function in the module of `inner`, whose parameters are added as they are needed."""

    def __init__(self, inner: Core, kind: str) -> None:
        self._inner = inner
        self._parameters: list[Field] = []
        taken = {op.sym_name.data for op in inner.module.ops if isinstance(op, func.FuncOp)}
        symbol = f"{inner.symbol}.{kind}"
        while symbol in taken:
            symbol += "_"
        self._function = func.FuncOp(symbol, ((), ()), visibility="private")
        self._function.location = inner.function.location
        self.emit = Emitter(self._function.body.block, None, inner.function.location)

    def parameter(self, field: Field, types: Sequence[Attribute]) -> list[SSAValue]:
        self._parameters.append(field)
        block = self.emit.block
        return [block.insert_arg(type, len(block.args)) for type in types]

    def inner_parameters(self) -> list[SSAValue]:
        """Adds those of the inner function, and gives all their leaves."""
        inner = self._inner
        return [
            leaf
            for field, span in zip(inner.signature.parameters, inner.leaf_ranges())
            for leaf in self.parameter(field, inner.parameter_types[span.start : span.stop])
        ]

    def finish(self, shapes: Sequence[Shape], values: Sequence[SSAValue]) -> Core:
        self.emit.insert(func.ReturnOp(*values))
        self._function.update_function_type()
        self._inner.module.body.block.add_op(self._function)
        signature = Signature(tuple(self._parameters), tuple(shapes))
        tangents = OwnTangents(self._inner.tangents.parameters)
        return replace(
            self._inner,
            function=self._function,
            signature=signature,
            written=frozenset(),
            tangents=tangents,
        )


def _renamed(attribute: Attribute, old: SymbolRefAttr, new: SymbolRefAttr) -> Attribute:
    if isa(attribute, ArrayAttr):
        return ArrayAttr(_renamed(element, old, new) for element in attribute)
    return new if attribute == old else attribute


def _vacate(module: ModuleOp, symbol: str) -> None:
    """Renames whatever has that name, as the entry point of printed IR does."""
    graph = CallGraph(module)
    if (holder := graph.symbols.get(symbol)) is None:
        return
    name = Symbols(module).fresh(symbol)
    old, new = SymbolRefAttr(symbol), SymbolRefAttr(name)
    for user in graph.users(holder):
        for table in (user.properties, user.attributes):
            table.update({key: _renamed(value, old, new) for key, value in table.items()})
    table = holder.properties if "sym_name" in holder.properties else holder.attributes
    table["sym_name"] = StringAttr(name)
    holder.attributes.setdefault(DISPLAY_NAME, StringAttr(symbol))


def make_entry(core: Core, symbol: str) -> None:
    """Makes a wrapper public. Its callers promise that no written buffer overlaps another."""
    _vacate(core.module, symbol)
    core.function.sym_name = StringAttr(symbol)
    core.function.sym_visibility = None
    buffers = [isinstance(type, MemRefType) for type in core.parameter_types]
    if any(buffers):
        core.function.arg_attrs = ArrayAttr(
            DictionaryAttr({"llvm.noalias": UnitAttr()} if buffer else {}) for buffer in buffers
        )
