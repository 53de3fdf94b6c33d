"""Computes the elements of a tensor in the loops that read them, where that costs no more."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from xdsl.ir import Operation

from silad.passes.analysis.reductions import step_kind
from silad.passes.tensors.formulas import Applied, Element, Formula, Running, Tensor, parts_of
from silad.passes.tensors.graph import Computed, Graph, Nest
from silad.passes.tensors.kinds import is_slow
from silad.passes.tensors.subscripts import Index, steps_with_each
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
            old = [output.formula for output in member.outputs]
            for output, formula in zip(member.outputs, graph.formulas.rewritten(old, substituted)):
                output.formula = formula
        tensor = member.outputs[0]
        if tensor.is_pointwise and not member.is_kept and tensor not in stored:
            if _pays(tensor, reads[tensor], final):
                inlined[tensor] = tensor.formula
