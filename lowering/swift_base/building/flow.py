"""
Control flow and variables of a core function, in SSA form as it is emitted.

A variable is looked up backwards from the block that reads it, and becomes a block argument where
its definitions differ (Braun et al., 2013). Jumps are written last, when their operands are known.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from xdsl.dialects import arith, cf
from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, constant_value
from silad.lowering.swift_base.model.leaves import CORE_TYPES
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Atom

_MAX_PRUNING_ROUNDS = 4
"""A redundant block argument that is left does no harm, so the search need not be complete."""


class Cell:
    """A variable that holds one leaf."""

    __slots__ = ("leaf",)

    def __init__(self, leaf: str):
        self.leaf = leaf


class OpenBlock:
    """A block under construction."""

    __slots__ = ("block", "definitions", "is_header", "jump", "live", "operands", "predecessors")

    def __init__(self, predecessors: list[OpenBlock], live: bool = True, is_header: bool = False):
        self.block = Block()
        self.predecessors = predecessors
        self.live = live
        """False for the block that takes what is emitted where no path leads."""
        self.is_header = is_header
        """Whether it begins a loop, and so may gain predecessors later."""
        self.definitions: dict[Cell, Atom] = {}
        self.jump: tuple[OpenBlock, LocationAttr] | None = None
        self.operands: dict[SSAValue, SSAValue] = {}
        """What its jump passes for each argument of the target."""


class Label:
    """A place to jump to, with arguments."""

    def __init__(self, leaves: Sequence[str] = ()):
        self.cells = [Cell(leaf) for leaf in leaves]
        self.sources: list[OpenBlock] = []
        self.header: OpenBlock | None = None
        self.entered = False


class BlockEmitter(Emitter, ABC):
    """An emitter at the end of a block. After a jump, what it emits is discarded."""

    def __init__(self, region: Region, leaves: Sequence[str], location: LocationAttr):
        self.node = self._entry = OpenBlock([])
        self._entry.block = Block(arg_types=[CORE_TYPES[leaf] for leaf in leaves])
        super().__init__(self._entry.block, None, location)
        self.parameters: Sequence[SSAValue] = self.block.args
        self._region = region
        self._nodes = [self._entry]
        self._nowhere = OpenBlock([], live=False)
        self._constants: dict[tuple[str, int], SSAValue] = {}
        self._open_arguments: list[tuple[OpenBlock, Cell, BlockArgument]] = []
        self._carried: dict[Block, OpenBlock] = {}

    @abstractmethod
    def dynamic(self, atom: Atom) -> SSAValue:
        """An owned atom as a core value. Emits no control flow."""

    def constant(self, number: int | float, type: Attribute) -> SSAValue:
        key = (repr(number), id(type))
        if key not in self._constants:
            self._constants[key] = self.at_start(self._entry.block).constant(number, type)
        return self._constants[key]

    @property
    def null(self) -> SSAValue:
        key = ("null", 0)
        if key not in self._constants:
            self._constants[key] = self.at_start(self._entry.block).value(rt.NullOp())
        return self._constants[key]

    def zero(self, leaf: str) -> SSAValue:
        type = CORE_TYPES[leaf]
        return self.null if type is rt.ref else self.constant(0, type)

    @property
    def reachable(self) -> bool:
        return self.node.live

    def resume(self, node: OpenBlock) -> None:
        self.node, self.block = node, node.block

    def suspend(self) -> OpenBlock:
        """Leaves the current block open, for `resume`."""
        node = self.node
        self.resume(self._nowhere)
        return node

    def terminate(self, op: Operation) -> None:
        self.insert(op)
        self.suspend()

    def fork(self, condition: SSAValue) -> tuple[OpenBlock, OpenBlock]:
        """Where to resume if the condition holds, and if not."""
        known = constant_value(condition)
        if known is not None or not self.reachable:
            node = self.suspend()
            return (node, self._nowhere) if known else (self._nowhere, node)
        then, otherwise = OpenBlock([self.node]), OpenBlock([self.node])
        self._nodes += (then, otherwise)
        self.terminate(cf.ConditionalBranchOp(condition, then.block, (), otherwise.block, ()))
        return then, otherwise

    def equals(self, value: SSAValue, number: int) -> SSAValue:
        if (known := constant_value(value)) is not None:
            return self.boolean(known == number)
        return self.value(arith.CmpiOp(value, self.constant(number, value.type), "eq"))

    def jump(self, label: Label, atoms: Sequence[Atom] = ()) -> None:
        node = self.suspend()
        if not node.live:
            return
        if label.entered and label.header is None:
            raise Unsupported("a jump into the middle of a loop is not supported")
        node.definitions.update(zip(label.cells, atoms, strict=True))
        label.sources.append(node)
        if label.header is not None:
            node.jump = (label.header, self.location)

    def enter(self, label: Label, is_header: bool = False) -> tuple[Atom, ...]:
        """Continues at a label and gives its arguments. Only a header takes later jumps."""
        label.entered = True
        if not label.sources:
            self.suspend()
        elif len(label.sources) == 1 and not is_header:
            self.resume(label.sources[0])
        else:
            node = OpenBlock(label.sources, is_header=is_header)
            label.header = node if is_header else None
            self._nodes.append(node)
            for source in label.sources:
                source.jump = (node, self.location)
            self.resume(node)
        return tuple([self.read(cell) for cell in label.cells])

    def write(self, cell: Cell, atom: Atom) -> None:
        self.node.definitions[cell] = atom

    def read(self, cell: Cell) -> Atom:
        found = self.node.definitions.get(cell)
        return self._look_up(cell, self.node) if found is None else found

    def _look_up(self, cell: Cell, start: OpenBlock) -> Atom:
        pending = [start]
        while pending:
            node = pending[-1]
            if cell in node.definitions:
                pending.pop()
            elif node.is_header:
                node.definitions[cell] = argument = self._add_argument(node, cell)
                self._open_arguments.append((node, cell, argument))
            elif missing := [p for p in node.predecessors if cell not in p.definitions]:
                pending += missing
            else:
                atoms = [p.definitions[cell] for p in node.predecessors] or [self.zero(cell.leaf)]
                if all(atom == atoms[0] for atom in atoms):
                    node.definitions[cell] = atoms[0]
                else:
                    node.definitions[cell] = argument = self._add_argument(node, cell)
                    self._pass(node, argument, atoms)
        return start.definitions[cell]

    def _add_argument(self, node: OpenBlock, cell: Cell) -> BlockArgument:
        return node.block.insert_arg(CORE_TYPES[cell.leaf], len(node.block.args))

    def _pass(self, node: OpenBlock, argument: BlockArgument, atoms: Sequence[Atom]) -> None:
        current = self.node
        for predecessor, atom in zip(node.predecessors, atoms):
            self.resume(predecessor)
            predecessor.operands[argument] = self.dynamic(atom)
        self.resume(current)

    @property
    def block_count(self) -> int:
        return len(self._nodes)

    def carry_values(self, first_block: int) -> None:
        """
        Lets the values of the blocks from this one on be used where they do not dominate: after
        paths have joined, and a test has found again which was taken.
        """
        self._carried.update((node.block, node) for node in self._nodes[first_block:])

    def _close_headers(self) -> None:
        while self._open_arguments:
            node, cell, argument = self._open_arguments.pop()
            self._pass(node, argument, [self._look_up(cell, p) for p in node.predecessors])

    def _reach_carried_values(self) -> None:
        """Reads each as a variable that its own block assigns."""
        cells: dict[SSAValue, Cell] = {}
        leaves = {type: leaf for leaf, type in CORE_TYPES.items()}

        def reaching(value: SSAValue, node: OpenBlock) -> SSAValue:
            block = value.owner if isinstance(value.owner, Block) else value.owner.parent
            if block is None or block is node.block or block not in self._carried:
                return value
            if value not in cells:
                cells[value] = Cell(leaves[value.type])
                self._carried[block].definitions[cells[value]] = value
            return self.dynamic(self._look_up(cells[value], node))

        passed = [(node, *pair) for node in self._nodes for pair in node.operands.items()]
        for node, argument, value in passed:
            node.operands[argument] = reaching(value, node)
        for node in self._nodes:
            for op in list(node.block.walk()):
                for index, operand in enumerate(op.operands):
                    op.operands[index] = reaching(operand, node)
        self._close_headers()

    def finish(self) -> None:
        """Writes the jumps and puts the blocks into the region."""
        self._close_headers()
        if self._carried:
            self._reach_carried_values()
        self._nowhere.block.drop_all_references()
        same = self._redundant_arguments()
        for argument in same:
            argument.replace_all_uses_with(_representative(same, argument))
            argument.block.erase_arg(argument)
        for node in self._nodes:
            if node.jump is not None:
                self.resume(node)
                target, self.location = node.jump
                operands = (node.operands[argument] for argument in target.block.args)
                self.insert(
                    cf.BranchOp(target.block, *(_representative(same, x) for x in operands))
                )
            elif (last := node.block.last_op) is None or not last.has_trait(IsTerminator):
                # It was left halfway, behind the trap for something that is not supported.
                node.block.add_op(rt.UnreachableOp())
        self._region.add_block([node.block for node in self._nodes])

    def _redundant_arguments(self) -> dict[BlockArgument, SSAValue]:
        """Block arguments that only ever receive one value. Each round frees a level of loops."""
        same: dict[BlockArgument, SSAValue] = {}
        arguments = [(node, argument) for node in self._nodes[1:] for argument in node.block.args]
        for _ in range(_MAX_PRUNING_ROUNDS):
            for node, argument in arguments:
                incoming = {_representative(same, p.operands[argument]) for p in node.predecessors}
                incoming.discard(argument)
                if len(incoming) == 1:
                    same[argument] = incoming.pop()
            remaining = [pair for pair in reversed(arguments) if pair[1] not in same]
            if len(remaining) == len(arguments):
                break
            arguments = remaining
        return same


def _representative(same: dict[BlockArgument, SSAValue], value: SSAValue) -> SSAValue:
    path: list[BlockArgument] = []
    while isinstance(value, BlockArgument) and value in same:
        path.append(value)
        value = same[value]
    same.update(dict.fromkeys(path, value))
    return value
