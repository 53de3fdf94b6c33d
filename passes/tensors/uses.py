"""What each op and nest of a graph uses, and which of them are needed."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from xdsl.ir import Block, Operation, SSAValue

from silad.passes.analysis.scopes import used_by
from silad.passes.tensors.formulas import Element, Outer, Tensor, parts_of
from silad.passes.tensors.graph import Computed, Given, Graph, Nest, is_uniform
from silad.passes.tensors.kinds import is_pure


@dataclass
class Uses:
    elements: list[Element] = field(default_factory=list[Element])
    wholes: list[Tensor] = field(default_factory=list[Tensor])
    """The tensors that have to exist for it, whatever is fused."""
    values: list[SSAValue] = field(default_factory=list[SSAValue])

    @property
    def tensors(self) -> list[Tensor]:
        return [*(element.tensor for element in self.elements), *self.wholes]

    def add(self, value: SSAValue, graph: Graph) -> None:
        if (tensor := graph.replaced.get(value)) is None:
            self.values.append(value)
        else:
            self.wholes.append(tensor)

    def add_parts_of(self, tensor: Tensor) -> None:
        """The values that it is made of where it is used."""
        self.values += (extent for extent in tensor.shape if not isinstance(extent, int))
        if isinstance(tensor, Given):
            self.values.append(tensor.value)
        elif is_uniform(tensor):
            self.values += (x.value for x in parts_of([tensor.formula]) if isinstance(x, Outer))

    def makers(self) -> list[Operation | Block | Nest]:
        nests = [each.nest for each in self.tensors if isinstance(each, Computed)]
        return [*nests, *(value.owner for value in self.values)]


def leaving(graph: Graph, block: Block) -> list[SSAValue]:
    """The block's values that the other blocks of its region use."""
    region = block.parent
    if region is None or region.first_block is region.last_block:
        return []
    kept = (result for op in graph.sequence if isinstance(op, Operation) for result in op.results)
    return [
        value
        for value in (*graph.replaced, *kept)
        if any(block.find_ancestor_op_in_block(use.operation) is None for use in value.uses)
    ]


def _uses_of(member: Operation | Nest, graph: Graph, further: Iterable[SSAValue]) -> Uses:
    uses, values = Uses(), list(further)
    if isinstance(member, Operation):
        values += used_by(member)
    else:
        for part in member.parts():
            if isinstance(part, Element):
                uses.elements.append(part)
            elif isinstance(part, Outer):
                values.append(part.value)
        uses.wholes += (each.start for each in member.outputs if each.start is not None)
        extents = (*member.extents, *(size for each in member.outputs for size in each.shape))
        values += (extent for extent in extents if not isinstance(extent, int))
    for value in values:
        uses.add(value, graph)
    for tensor in uses.tensors:
        uses.add_parts_of(tensor)
    return uses


def needed(graph: Graph, block: Block) -> dict[Operation | Nest, Uses]:
    """The members of the sequence that have an effect or lead to one, in order."""
    found: dict[Operation | Nest, Uses] = {}
    wanted: set[Operation | Block | Nest] = set()
    for member in reversed(graph.sequence):
        is_end = member is block.last_op
        if is_end or member in wanted or (isinstance(member, Operation) and not is_pure(member)):
            found[member] = _uses_of(member, graph, leaving(graph, block) if is_end else ())
            wanted.update(found[member].makers())
    return dict(reversed(found.items()))
