"""The functions that some roots reach, and what their place among the others asks of LLVM."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation

from ad_dialect.cfg import blocks_on_cycles
from ad_dialect.lanes import INLINE

# LLVM's time grows faster than the size of a function, and than the depth to which it inlines.
_DEEPEST_INLINING = 16
_MOST_OPS_INLINED = 4_000
_MOST_OPS_OUTSIDE_LOOPS = 8_000
_MOST_OPS = 30_000
_MOST_UNPOLLED_CALLS = 64
_SIZE_OF_A_CALL = 4
"""Every value that lives across one is more work for the register allocator."""


@dataclass
class Node:
    function: func.FuncOp
    callees: list[func.FuncOp] = field(default_factory=list[func.FuncOp])
    size: int = 0
    size_in_loops: int = 0
    inlined_size: int = 0
    inlined_depth: int = 0
    is_active: bool = True
    is_recursive: bool = False
    """Every cycle of calls has a function for which this is set."""
    stays_a_call: bool = False
    unpolled_calls: int = 1
    """How many calls one of this function leads to, itself included, that poll for no interrupt."""

    @property
    def polls(self) -> bool:
        """Without loops or recursion, a run can still double with each level of calls."""
        return self.is_recursive or self.unpolled_calls > _MOST_UNPOLLED_CALLS

    @property
    def is_too_large_to_optimize(self) -> bool:
        return self.size > _MOST_OPS or self.size - self.size_in_loops > _MOST_OPS_OUTSIDE_LOOPS

    @property
    def attributes(self) -> tuple[str, ...]:
        # Otherwise a runaway recursion could become a loop that never ends.
        always = ("disable-tail-calls=true",) if self.is_recursive else ()
        if self.is_too_large_to_optimize:
            return (*always, "noinline", "optnone")
        if INLINE in self.function.attributes and not self.is_recursive:
            return ("alwaysinline",)
        if self.stays_a_call or "no_inline" in self.function.attributes:
            return (*always, "noinline")
        return always

    def absorb(self, callee: "Node") -> None:
        """Allows for LLVM inlining `callee` here, or forbids it."""
        size = callee.size + callee.inlined_size
        if callee.inlined_depth >= _DEEPEST_INLINING or self.inlined_size > _MOST_OPS_INLINED:
            callee.stays_a_call = True
        else:
            self.inlined_size += size
            self.inlined_depth = max(self.inlined_depth, callee.inlined_depth + 1)


Find = Callable[[str, Operation], func.FuncOp]


def _measure(function: func.FuncOp, find: Find) -> Node:
    node = Node(function)
    pending: list[tuple[Operation, bool]] = [(function, False)]
    while pending:
        op, is_in_loop = pending.pop()
        symbol = op.properties.get("callee") or op.properties.get("destructor")
        is_call = symbol is not None or op.dialect_name() == "math"
        size = _SIZE_OF_A_CALL if is_call and not is_in_loop else 1
        node.size += size
        node.size_in_loops += is_in_loop
        if isinstance(symbol, SymbolRefAttr):
            node.callees.append(find(symbol.string_value(), op))
        for region in op.regions:
            repeats = is_in_loop or isinstance(op, scf.ForOp | scf.WhileOp)
            cyclic = blocks_on_cycles(region)
            for block in region.blocks:
                pending += ((inner, repeats or block in cyclic) for inner in block.ops)
    return node


def reach(roots: Sequence[func.FuncOp], find: Find) -> dict[func.FuncOp, Node]:
    """A depth-first search."""
    nodes: dict[func.FuncOp, Node] = {}
    stack: list[tuple[Node | None, Iterator[func.FuncOp]]] = [(None, iter(roots))]
    while stack:
        node, callees = stack[-1]
        if (callee := next(callees, None)) is None:
            stack.pop()
            if node is not None:
                node.is_active = False
                below = (nodes[function] for function in node.callees)
                node.unpolled_calls += sum(c.unpolled_calls for c in below if not c.polls)
                if (caller := stack[-1][0]) is not None:
                    caller.absorb(node)
        elif callee not in nodes:
            nodes[callee] = _measure(callee, find)
            stack.append((nodes[callee], iter(nodes[callee].callees)))
        elif nodes[callee].is_active:
            nodes[callee].is_recursive = True
    return nodes
