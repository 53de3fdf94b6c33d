"""Orders, cycles and dominance of the blocks of a region, all without recursion."""

from collections.abc import Iterator, Sequence

from xdsl.dialects import cf
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect.runtime import UnreachableOp


def successors(block: Block) -> Sequence[Block]:
    return () if block.last_op is None else block.last_op.successors


def forwarded(branch: Operation) -> list[Sequence[SSAValue]]:
    """For each successor of a `cf` terminator, the values that become its arguments."""
    match branch:
        case cf.BranchOp():
            return [branch.arguments]
        case cf.ConditionalBranchOp():
            return [branch.then_arguments, branch.else_arguments]
        case cf.SwitchOp():
            groups: list[Sequence[SSAValue]] = [branch.default_operands]
            rest, start = branch.case_operands, 0
            for size in branch.case_operand_segments.get_values():
                groups.append(rest[start : start + size])
                start += size
            return groups
        case _:
            return []


def edges_into(block: Block) -> Iterator[tuple[Operation, int]]:
    """Each terminator that branches here, with the index of the successor."""
    return ((use.operation, use.index) for use in block.uses)


def reverse_post_order(region: Region) -> list[Block]:
    """The reachable blocks, each after those that dominate it."""
    if (entry := region.first_block) is None:
        return []
    order: list[Block] = []
    seen = {entry}
    stack = [(entry, reversed(successors(entry)))]
    while stack:
        block, pending = stack[-1]
        for successor in pending:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, reversed(successors(successor))))
                break
        else:
            order.append(block)
            stack.pop()
    return order[::-1]


def sort_blocks(region: Region) -> list[Block]:
    """Erases the unreachable blocks and puts the others in reverse post-order."""
    order = reverse_post_order(region)
    reachable = set(order)
    for block in list(region.blocks):
        region.detach_block(block)
        if block not in reachable:
            block.drop_all_references()
    region.add_block(order)
    return order


def components(region: Region) -> list[list[Block]]:
    """The strongly connected components, each before those it leads to, in reverse post-order."""
    order = reverse_post_order(region)
    unplaced = set(order)
    rank = {block: index for index, block in enumerate(order)}
    found: list[list[Block]] = []
    for head in order:
        if head not in unplaced:
            continue
        unplaced.remove(head)
        component = [head]
        for block in component:
            for predecessor in block.predecessors():
                if predecessor in unplaced:
                    unplaced.remove(predecessor)
                    component.append(predecessor)
        found.append(sorted(component, key=rank.__getitem__))
    return found


def is_cycle(component: Sequence[Block]) -> bool:
    return len(component) > 1 or component[0] in successors(component[0])


def blocks_on_cycles(region: Region) -> set[Block]:
    if region.first_block is region.last_block:
        return set()
    return {block for component in components(region) if is_cycle(component) for block in component}


class Dominance:
    """The dominator tree of the reachable blocks, by Cooper, Harvey and Kennedy's iteration."""

    def __init__(self, region: Region):
        self.order = reverse_post_order(region)
        self.parent = self._immediate_dominators()
        self.children: dict[Block, list[Block]] = {block: [] for block in self.order}
        size = dict.fromkeys(self.order, 1)
        for block in self.order[1:]:
            self.children[self.parent[block]].append(block)
        for block in reversed(self.order[1:]):
            size[self.parent[block]] += size[block]
        self._size = size
        self._start = dict.fromkeys(self.order[:1], 0)
        for block in self.order:
            start = self._start[block] + 1
            for child in self.children[block]:
                self._start[child] = start
                start += size[child]

    def _immediate_dominators(self) -> dict[Block, Block]:
        rank = {block: index for index, block in enumerate(self.order)}
        sources = [
            sorted((rank[p] for p in block.predecessors() if p in rank), reverse=True)
            for block in self.order
        ]
        parent = [0] + [-1] * (len(self.order) - 1)
        changed = True
        while changed:
            changed = False
            for index in range(1, len(self.order)):
                common, *others = (source for source in sources[index] if parent[source] >= 0)
                for other in others:
                    while common != other:
                        if common > other:
                            common = parent[common]
                        else:
                            other = parent[other]
                changed |= parent[index] != common
                parent[index] = common
        return {block: self.order[parent[rank[block]]] for block in self.order[1:]}

    def dominates(self, a: Block, b: Block) -> bool:
        """Whether every path to `b` passes `a`. A block dominates itself."""
        return 0 <= self._start[b] - self._start[a] < self._size[a]


class Branches:
    """Which blocks a branch decides about. Paths that end in a trap are left out."""

    def __init__(self, region: Region):
        ends = [block for block in region.blocks if not successors(block)]
        order = [block for block in ends if not isinstance(block.last_op, UnreachableOp)]
        self._way_out: dict[Block, Block | None] = dict.fromkeys(order)
        for block in order:
            for predecessor in block.predecessors():
                if predecessor not in self._way_out:
                    self._way_out[predecessor] = block
                    order.append(predecessor)

    def decided_by(self, start: Block) -> set[Block]:
        """The blocks from its successors up to the first that every way out passes."""
        path = [start]
        while (block := self._way_out.get(path[-1])) is not None:
            path.append(block)
        rank = {block: index for index, block in enumerate(path)}
        found: set[Block] = set()
        farthest = 0
        for index, block in enumerate(path):
            if index and index == farthest:
                break
            found.update([block] if index else [])
            pending = [block]
            for source in pending:
                if not successors(source):
                    farthest = len(path)
                for target in successors(source):
                    if rank.get(target, 0) > index:
                        farthest = max(farthest, rank[target])
                    elif target in self._way_out and target not in found:
                        found.add(target)
                        pending.append(target)
        return found
