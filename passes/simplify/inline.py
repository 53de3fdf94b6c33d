"""The `ad-inline` pass."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from xdsl.context import Context
from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.cfg import blocks_on_cycles
from ad_dialect.emit import Emitter, is_float
from ad_dialect.members import MERGED, called_members, once_inlined
from silad.passes.analysis.call_graph import CallGraph, is_private
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.nesting import has_branches, nested_ops
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import bind, erase, jump, move_body, replace

# Sizes are in ops. A call in a loop costs the reverse sweep a record on the tape, so straight code
# is worth copying, and so is any code that may be called from a loop.
_TINY = 8
_SMALL_WITH_LOOPS = 40
_SMALL = 150
_SMALL_GIVEN_A_LOCAL = 400
_LARGEST_MOVED = 5000
"""Keeps loops in functions that LLVM will still optimize."""
_GROWTH = 2000
"""Copies may add this many ops beyond doubling the module."""
_MOST_USES_SEARCHED = 64
_DEEPEST = 24


@dataclass(frozen=True)
class _FinishedBody:
    size: int
    depth: int
    has_loops: bool


def _is_straight(body: Region) -> bool:
    return not has_branches(body) and type(body.block.last_op) is func.ReturnOp


def _depth(op: Operation) -> int:
    """How many ops lie between an op and its function."""
    depth = 0
    while (parent := op.parent_op()) is not None and type(parent) is not func.FuncOp:
        depth, op = depth + 1, parent
    return depth


def _runs_once(body: Region) -> bool:
    """Whether nothing in a function repeats."""
    if any(op.regions and type(op) is not scf.IfOp for op in nested_ops([body])):
        return False
    return not blocks_on_cycles(body)


def _calls(body: Region, is_repeated: bool) -> list[tuple[func.CallOp, bool]]:
    """Each call of a function, in order, with whether it may be in a loop."""
    calls = [op for op in nested_ops([body]) if type(op) is func.CallOp]
    cyclic = blocks_on_cycles(body) if calls and not is_repeated else ()
    return [
        (call, is_repeated or call.parent_region() is not body or call.parent in cyclic)
        for call in calls
    ]


class Inliner:
    """
    Works from callees to callers. A function with one call is moved there as it is, so that each op
    is moved and simplified once; any other is finished first, and copied if it is then small.
    """

    def __init__(self, program: ModuleSummary):
        self._program = program
        self._moved: set[str] = set()
        self._finished: dict[str, _FinishedBody] = {}
        self._sizes = program.count_ops()
        self._budget = _GROWTH + self._sizes.total()

    def run(self, finish: Callable[[func.FuncOp, ModuleSummary], object]) -> None:
        program = self._program
        sizes = self._sizes
        bodies = ((name, program.functions[name].body) for name in program.order)
        looping = {name for name, body in bodies if body.first_block and not _runs_once(body)}
        for name in program.order:
            function = program.functions[name]
            if function.is_declaration:
                continue
            call = self._only_call(name)
            caller = None if call is None else call.parent_op()
            if type(caller) is func.FuncOp and self._may_inline(name):
                host = caller.sym_name.data
                total, has_loops = sizes[host] + sizes[name], name in looping or host in looping
                if sizes[name] <= _SMALL or total <= _LARGEST_MOVED or not has_loops:
                    sizes[host] = total
                    if has_loops:
                        looping.add(host)
                    self._moved.add(name)
                    continue
            self.inline_calls(function)
            finish(function, program)
            program.summarize(name)
            if program.users[name] and self._may_inline(name):
                ops = nested_ops(function.regions)
                depth = max((_depth(op) + 1 for op in ops if op.regions), default=0)
                loops = any(type(op) in (scf.ForOp, scf.WhileOp) for op in ops)
                self._finished[name] = _FinishedBody(
                    len(ops), depth, loops or has_branches(function.body)
                )

    def _only_call(self, name: str) -> Operation | None:
        users = self._program.users[name]
        if len(users) == 1 and is_private(self._program.functions[name]):
            return users[0] if type(users[0]) is func.CallOp else None
        return None

    def _may_inline(self, name: str) -> bool:
        function = self._program.functions[name]
        if name in self._program.custom or name in self._program.recursive:
            return False
        # Inlining would lose what the attributes of arguments promise, and grow the stack in loops.
        return not (
            "no_inline" in function.attributes
            or any("llvm.noalias" in attributes.data for attributes in function.arg_attrs or ())
            or any(type(op) is memref.AllocaOp for op in nested_ops(function.regions))
        )

    def inline_calls(self, function: func.FuncOp) -> None:
        # Last call first: splitting a block then moves only the ops up to the next call.
        pending = _calls(function.body, is_repeated=False)
        while pending:
            call, is_repeated = pending.pop()
            name = call.callee.string_value()
            if name in self._moved:
                callee = self._program.functions[name].body
                pending += _calls(callee, is_repeated)
                _splice(callee, call)
                continue
            body = self._finished.get(name)
            if body is not None and self._is_worthwhile(call, body, is_repeated):
                if body.size > _TINY:
                    self._budget -= body.size
                _splice(self._program.functions[name].body.clone(), call)

    def _is_worthwhile(self, call: func.CallOp, body: _FinishedBody, is_repeated: bool) -> bool:
        name, depth = call.callee.string_value(), _depth(call)
        if depth and not _is_straight(self._program.functions[name].body):
            return False
        if (depth and depth + body.depth > _DEEPEST) or body.size > max(self._budget, _TINY):
            return False
        if depth and self._only_call(name) is call:
            return True
        if MERGED in self._program.functions[name].attributes:
            return False
        if body.size <= _SMALL_GIVEN_A_LOCAL and _takes_variable(call):
            return True
        # Inlined, a nest that gives one number can run once, together with its reverse.
        is_total = body.depth > 1 and [is_float(type) for type in call.result_types] == [True]
        gains_little = body.has_loops and not is_repeated and not is_total
        return body.size <= (_SMALL_WITH_LOOPS if gains_little else _SMALL)


def _takes_variable(call: Operation) -> bool:
    """Whether an argument is an object other than an array, which the call keeps in memory."""
    return any(
        type(argument.owner) is rt.AllocOp
        and not any(
            type(use.operation) is rt.SetLengthOp
            for use in islice(argument.uses, _MOST_USES_SEARCHED)
        )
        for argument in call.operands
    )


def _splice(body: Region, call: Operation) -> None:
    """Replaces a call by the blocks of a region, which is left empty."""
    entry, block = body.first_block, call.parent
    assert entry is not None
    assert block is not None
    assert block.parent is not None
    bind(entry, tuple(call.operands))
    if members := called_members(call.location):
        for op in nested_ops([body]):
            op.location = once_inlined(op.location, members)
    if _is_straight(body):
        end = move_body(entry, Emitter.before(call))
        replace(call, tuple(end.operands))
        body.detach_block(entry).drop_all_references()
        return
    rest = Block(arg_types=call.result_types)
    while (op := call.next_op) is not None:
        rest.add_op(block.detach_op(op))
    block.parent.insert_block_after(rest, block)
    for inner in body.blocks:
        if type(end := terminator(inner)) is func.ReturnOp:
            jump(end, rest, tuple(end.operands))
    emit = Emitter(block, None, call.location)
    replace(call, rest.args)
    emit.insert(move_body(body.detach_block(entry), emit).clone_without_regions())
    entry.drop_all_references()
    body.move_blocks_before(rest)


def remove_unreachable_functions(module: ModuleOp) -> None:
    graph = CallGraph(module)
    live = set(graph.live_functions().post_order)
    for function in graph.functions.values():
        if function not in live:
            erase(function)


@dataclass(frozen=True)
class InlinePass(ModulePass):
    """
    Inlines small functions and those with one call, unless they are recursive or have a registered
    derivative, and removes the private functions that nothing reaches.
    """

    name = "ad-inline"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        Inliner(ModuleSummary(op)).run(lambda function, program: None)
        remove_unreachable_functions(op)
