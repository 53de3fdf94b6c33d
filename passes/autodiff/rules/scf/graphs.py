"""
Any control-flow graph, as the region of an `scf.execute_region`. Each block that needs one adds a
record to a linked list: the edge it was entered by, and its residuals. The reverse sweep is the
graph with its edges turned round, and follows that list to retrace the path.
"""

from collections.abc import Mapping, Sequence

from xdsl.dialects import cf, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntElementsAttr, TensorType, VectorType, i32
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.utils.hints import isa

from ad_dialect import cfg
from ad_dialect.cfg import forwarded
from ad_dialect.emit import INDEX, Emitter
from ad_dialect.tangents import ZeroOp
from silad.passes.analysis.channels import (
    append_arguments,
    append_operands,
    append_results,
    set_forwarded,
    terminator,
)
from silad.passes.analysis.reachability import reachable
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.interfaces import op_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.residuals import Residuals
from silad.passes.autodiff.engine.reverse_graph import Edge, Mirror, reverse_graph
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.scf.records import read_record, write_record
from silad.passes.autodiff.rules.scf.structured import (
    Structured,
    captured_tangents,
    tangent_types,
    travels_beside,
)


def _extend_edges(extra: Mapping[Edge, Sequence[SSAValue]]) -> None:
    """Makes branches hand further values to their successors."""
    for branch in dict.fromkeys(branch for branch, _ in extra):
        groups = enumerate(forwarded(branch))
        set_forwarded(branch, [(*values, *extra.get((branch, i), ())) for i, values in groups])


def _yields(region: Region) -> list[Operation]:
    return [end for block in region.blocks if isinstance(end := terminator(block), scf.YieldOp)]


def _has_unknown_shape(value: SSAValue) -> bool:
    return isa(value.type, TensorType) and DYNAMIC_INDEX in value.type.get_shape()


def split_edges_with_tensors(region: Region) -> None:
    """
    The mirror of a join adds up adjoints for all its edges before it picks one. A tensor may have
    another shape on each, so its edge gets a block, whose mirror runs only if it was taken.
    """
    for join in [block for block in region.blocks if any(map(_has_unknown_shape, block.args))]:
        if len(edges := list(cfg.edges_into(join))) > 1:
            for branch, index in edges:
                edge = Block(arg_types=join.arg_types)
                Emitter(edge, None, branch.location).insert(cf.BranchOp(join, *edge.args))
                region.insert_block_before(edge, join)
                branch.successors[index] = edge


@op_rule(scf.ExecuteRegionOp)
class Graph(Structured[scf.ExecuteRegionOp]):
    repeats = False

    def expand(self, op: scf.ExecuteRegionOp, emit: Emitter) -> Sequence[SSAValue] | None:
        """Leaves at most one exit, and an entry block that only branches."""
        *start, end = cfg.sort_blocks(op.region)[0].ops
        for nested in start:
            nested.detach()
            emit.insert(nested)
        if isinstance(end, scf.YieldOp):
            return tuple(end.operands)
        if len(exits := _yields(op.region)) > 1:
            join = Block(arg_types=op.result_types)
            emit.at_end(join).insert(scf.YieldOp(*join.args))
            op.region.add_block(join)
            for end in exits:
                at = Emitter.before(end)
                at.insert(cf.BranchOp(join, *end.operands))
                at.block.erase_op(end)
        split_edges_with_tensors(op.region)
        return None

    def linearize_regions(self, op: scf.ExecuteRegionOp, lin: Linearizer) -> None:
        blocks = cfg.reverse_post_order(op.region)
        widened = {
            block: [argument for argument in block.args if travels_beside(lin, argument)]
            for block in blocks
        }
        for block, arguments in widened.items():
            added = append_arguments(block, tangent_types(lin, arguments))
            for argument, tangent in zip(arguments, added):
                lin.set_tangent(argument, tangent)
        for block in blocks:
            lin.block(block)
        extra: dict[Edge, Sequence[SSAValue]] = {}
        for end in map(terminator, blocks):
            emit = Emitter.before(end)
            for index, (values, successor) in enumerate(zip(forwarded(end), end.successors)):
                extra[end, index] = [lin.tangent(values[a.index], emit) for a in widened[successor]]
        _extend_edges(extra)

    def reverse(self, op: scf.ExecuteRegionOp, tr: Transposer) -> None:
        for end in _yields(op.region):
            _Reversal(op, tr).run(end)


class _Reversal:
    """A link is the position of the latest record. Each mirror takes one as its last argument."""

    def __init__(self, op: scf.ExecuteRegionOp, tr: Transposer):
        self.op, self.tr = op, tr
        self.captured = captured_tangents(op, tr.lin)
        self.mirrors: Mapping[Block, Mirror] = {}
        self.extra: dict[Edge, list[SSAValue]] = {}
        """What each edge of the forward graph is to carry, beside what it does."""
        self.links: dict[Block, SSAValue] = {}
        """At the end of each block."""

    def run(self, end: Operation) -> None:
        """`end` is the one yield of the region."""
        op, tr, last_block = self.op, self.tr, end.parent
        assert last_block is not None
        returning = reachable([last_block], Block.predecessors)
        blocks = [block for block in cfg.reverse_post_order(op.region) if block in returning]
        seeds: dict[SSAValue, SSAValue | None] = {result: tr.take(result) for result in op.results}
        self.mirrors = reverse_graph(tr, blocks, forwarded)
        for mirror in self.mirrors.values():
            append_arguments(mirror.block, [INDEX])

        no_record = Emitter.before(op).index(0)
        for block in blocks:
            self._end_mirror(block)
            self._record(block, no_record)
        self._pass_links_to_joins()
        _extend_edges(self.extra)
        append_operands(end, [self.links[last_block]])
        (last_link,) = append_results(op, [INDEX])

        entry = tr.emit.at_end(Block())
        last = self.mirrors[last_block]
        arguments = [self._seed(entry, value, end, seeds) for value in last.live]
        entry.insert(cf.BranchOp(last.block, *arguments, last_link))
        mirror_blocks = [mirror.block for mirror in self.mirrors.values()]
        region = Region([entry.block, *reversed(mirror_blocks)])
        mirrored = scf.ExecuteRegionOp(tangent_types(tr, self.captured), region)
        for value, adjoint in zip(self.captured, tr.emit.insert(mirrored).results):
            tr.accumulate(value, adjoint)

    def _pass_links_to_joins(self) -> None:
        """A mirror has an exit for each edge into its block, so that of a join has several."""
        joins = (mirror for mirror in self.mirrors.values() if len(mirror.exits) > 1)
        for mirror in joins:
            for (branch, index), _ in mirror.exits:
                assert branch.parent is not None
                self.extra[branch, index].append(self.links[branch.parent])

    def _seed(
        self,
        emit: Emitter,
        value: SSAValue,
        end: Operation,
        seeds: Mapping[SSAValue, SSAValue | None],
    ) -> SSAValue:
        """The sum of the adjoints of the results that `end` yields a value as."""
        rule = self.tr.rules.value(value.type)
        assert rule is not None
        results = [result for yielded, result in zip(end.operands, seeds) if yielded is value]
        total, *others = [seeds[result] or rule.zero(emit, result) for result in results]
        for other in others:
            total = rule.add(emit, total, other)
        return total

    def _pass_along(
        self, block: Block, mirror: Mirror, values: Mapping[Edge, SSAValue]
    ) -> SSAValue:
        """A new block argument, which is an integer given for some edges and zero on the others."""
        type = next(iter(values.values())).type
        for edge, _ in mirror.exits:
            value = values.get(edge) or Emitter.before(edge[0]).constant(0, type)
            self.extra[edge].append(value)
        return append_arguments(block, [type])[0]

    def _zero(self, emit: Emitter, block: Block, edge: Edge, like: SSAValue) -> SSAValue:
        """`like` is known before the edge only, so a tensor's extents must come along it."""
        extents = Emitter.before(edge[0]).tensor_extents(like)
        if not extents:
            return self.tr.rules.zero(emit, like)
        mirror = self.mirrors[block]
        passed = [self._pass_along(block, mirror, {edge: extent}) for extent in extents]
        return emit.value(ZeroOp(like.type, passed))

    def _end_mirror(self, block: Block) -> None:
        """Makes a block's mirror go on to the mirror of the block that came before."""
        mirror = self.mirrors[block]
        edges = [edge for edge, _ in mirror.exits]
        self.extra.update((edge, []) for edge in edges)
        emit = Emitter(mirror.block, None, terminator(block).location)
        targets = [self._target(emit, block, edge, adjoints) for edge, adjoints in mirror.exits]
        if not edges:
            zero = self.tr.rules.zero
            adjoints = [mirror.adjoints.get(value) or zero(emit, value) for value in self.captured]
            emit.insert(scf.YieldOp(*adjoints))
        elif len(edges) == 1:
            ((target, arguments),) = targets
            emit.insert(cf.BranchOp(target, *arguments))
        else:
            tags = {
                (branch, index): Emitter.before(branch).constant(tag, i32)
                for tag, (branch, index) in enumerate(edges)
            }
            _dispatch(emit, self._pass_along(block, mirror, tags), targets)

    def _target(
        self, emit: Emitter, block: Block, edge: Edge, adjoints: Sequence[SSAValue | None]
    ) -> tuple[Block, list[SSAValue]]:
        """The mirror of the block that an edge comes from, and the arguments for it."""
        branch, _ = edge
        assert branch.parent is not None
        source = self.mirrors[branch.parent]
        arguments = [
            adjoint or self._zero(emit, block, edge, value)
            for adjoint, value in zip(adjoints, source.live)
        ]
        return source.block, [*arguments, emit.block.args[-1]]

    def _record(self, block: Block, no_record: SSAValue) -> None:
        """Adds a record to the list, if the block's mirror needs anything from it."""
        tr, mirror = self.tr, self.mirrors[block]
        position = mirror.block.args[-1]
        if len(mirror.exits) > 1:
            (link,) = append_arguments(block, [INDEX])
        elif mirror.exits:
            link = self.links[block.predecessors()[0]]
        else:
            link = no_record
        residuals = Residuals(tr, mirror.block, self._is_local, home=block)
        loaded: list[SSAValue] = []
        if residuals.saved:
            record = [link, *residuals.saved]
            link = write_record(Emitter.before(terminator(block)), tr.lin.tape, record)
            previous, *loaded = read_record(residuals.emit, tr.lin.tape, position, record)
            end = terminator(mirror.block)
            position.replace_uses_with_if(previous, lambda use: use.operation is end)
        residuals.restore(loaded)
        self.links[block] = link

    def _is_local(self, value: SSAValue) -> bool:
        block = defining_block(value)
        return block is not None and block.parent is self.op.region


def _dispatch(
    emit: Emitter, tag: SSAValue, targets: Sequence[tuple[Block, list[SSAValue]]]
) -> None:
    """Branches to the target whose number is `tag`."""
    (default, default_values), *cases = targets
    if len(cases) == 1:
        is_default = emit(tag).eq(0).value
        emit.insert(cf.ConditionalBranchOp(is_default, default, default_values, *cases[0]))
        return
    tags = DenseIntElementsAttr.from_list(VectorType(i32, [len(cases)]), range(1, len(targets)))
    blocks, values = [block for block, _ in cases], [passed for _, passed in cases]
    emit.insert(cf.SwitchOp(tag, default, default_values, tags, blocks, values))
