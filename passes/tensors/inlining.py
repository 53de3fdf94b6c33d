"""Computes the elements of a tensor in the loops that read them, where that costs no more."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from xdsl.ir import Operation

from silad.passes.analysis.reductions import step_kind
from silad.passes.tensors.formulas import Applied, Element, Formula, Running, Tensor, parts_of
from silad.passes.tensors.graph import Computed, Graph, Nest, is_uniform
from silad.passes.tensors.kinds import is_slow
from silad.passes.tensors.subscripts import Index, permutation, steps_with_each
from silad.passes.tensors.uses import Uses

_MOST_STEPS = 64
_MOST_SOURCES = 6
# The pullback of a generic repeats its body for each source.
_MOST_STEPS_TO_DIFFERENTIATE = 24
_MOST_SOURCES_TO_DIFFERENTIATE = 3
_MOST_STEPS_REPEATED = 6

_Reads = Sequence[tuple[Nest, Index]]


def _only_adds(nest: Nest) -> bool:
    """Whether nothing but sums is done to what its outputs hold so far."""
    for part in nest.parts():
        if part.running and not isinstance(part, Running):
            if not isinstance(part, Applied) or step_kind(part.model) != "add":
                return False
    return True


def _pays(tensor: Computed, reads: _Reads, final: bool) -> bool:
    if not all(steps_with_each(index, len(nest.extents)) for nest, index in reads):
        return False
    parts = parts_of([tensor.formula])
    steps = [part.model for part in parts if isinstance(part, Applied) and part.operands]
    sources = [part for part in parts if isinstance(part, Element)]
    if not final:
        is_small = len(steps) <= _MOST_STEPS_TO_DIFFERENTIATE
        has_few_sources = len(sources) <= _MOST_SOURCES_TO_DIFFERENTIATE
        return len(reads) == 1 and is_small and has_few_sources and _only_adds(reads[0][0])
    as_large = [source for source in sources if len(source.loops) == len(tensor.shape)]
    if len(reads) == 1:
        return len(steps) <= _MOST_STEPS and len(as_large) <= _MOST_SOURCES
    if len(steps) > _MOST_STEPS_REPEATED or len(as_large) > 1 or any(map(is_slow, steps)):
        return False
    # Computed twice, the terms of a maximum might round two ways, and then none would attain it.
    return all(_only_adds(nest) for nest, _ in reads)


def _absorb_transposition(graph: Graph, view: Computed, source: Tensor) -> None:
    """Has the loops of a reduction, which nothing else reads, write in the order of the view."""
    assert isinstance(view.formula, Element)
    axes = permutation(view.formula.index, len(view.shape))
    if (
        axes is None
        or not isinstance(source, Computed)
        or source.cell
        or len(source.nest.outputs) > 1
    ):
        return
    start = source.start
    if not is_uniform(start):
        return
    if any(view.shape[loop] != size for loop, size in zip(axes, source.shape)):
        return
    nest = view.nest
    nest.extents, nest.location = source.nest.extents, source.nest.location
    nest.is_contraction = source.nest.is_contraction
    view.index = tuple(source.index[axes.index(loop)] for loop in range(len(axes)))
    view.formula = source.formula
    view.start = graph.pointwise(view.shape, view.element, start.formula, nest.location)


def inline_producers(graph: Graph, members: Mapping[Operation | Nest, Uses], final: bool) -> None:
    reads: defaultdict[Tensor, list[tuple[Nest, Index]]] = defaultdict(list)
    stored: set[Tensor] = set()
    for member, uses in members.items():
        stored.update(uses.wholes)
        if isinstance(member, Nest):
            for element in uses.elements:
                reads[element.tensor].append((member, element.index))
            if member.is_contraction:
                stored.update(uses.tensors)
    inlined: dict[Tensor, Formula] = {}

    def substituted(leaf: Formula) -> Formula:
        if isinstance(leaf, Element) and leaf.tensor in inlined:
            return graph.formulas.at(inlined[leaf.tensor], leaf.index)
        return leaf

    for member, uses in members.items():
        if not isinstance(member, Nest):
            continue
        if any(element.tensor in inlined for element in uses.elements):
            for output in member.outputs:
                output.formula, *cell = graph.formulas.rewritten(output.formulas, substituted)
                output.cell = tuple(cell)
        tensor = member.outputs[0]
        if tensor.is_view and tensor in stored and isinstance(tensor.formula, Element):
            source = tensor.formula.tensor
            if source not in stored and reads[source] == [(member, tensor.formula.index)]:
                _absorb_transposition(graph, tensor, source)
        if tensor.is_pointwise and not member.is_kept and tensor not in stored:
            if _pays(tensor, reads[tensor], final):
                inlined[tensor] = tensor.formula
