"""Whether two memrefs may share memory, judged by every call and request in their module."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import TypeGuard

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ad_dialect import tape
from ad_dialect.requests import PullbackOp, RequestOp, WitnessOp
from silad.passes.analysis.channels import channels, forwarded, terminator
from silad.passes.analysis.views import is_buffer

_MOST_VALUES = 200
"""How many values one buffer is traced through, before it is taken to be any."""

_Origin = SSAValue | str
"""An allocation, a parameter, or the name of a global."""
_Pair = tuple[_Origin, _Origin]

# Derivatives read from a tape what the function kept apart.
_NEW = (memref.AllocOp, memref.AllocaOp, tape.ReadOp)


def is_public(op: Operation) -> TypeGuard[func.FuncOp]:
    """Whether this is a function with a body that code outside its module may call."""
    if not isinstance(op, func.FuncOp) or op.is_declaration:
        return False
    return op.sym_visibility is None or op.sym_visibility.data == "public"


def function_of(origin: _Origin) -> func.FuncOp | None:
    """If this is a parameter."""
    if isinstance(origin, BlockArgument) and isinstance(
        op := origin.block.parent_op(), func.FuncOp
    ):
        return op if op.body.first_block is origin.block else None


def is_unaliased(origin: _Origin) -> bool:
    """Whether this is a parameter that is promised to overlap no other."""
    function = function_of(origin)
    if function is None or function.arg_attrs is None:
        return False
    assert isinstance(origin, BlockArgument)
    return "llvm.noalias" in function.arg_attrs.data[origin.index].data


def _passed_to(block: Block, index: int) -> Iterator[SSAValue]:
    for branch in map(terminator, block.predecessors()):
        for target, values in zip(branch.successors, forwarded(branch)):
            if target is block:
                yield values[index]


def _finds_buffers(function: func.FuncOp) -> bool:
    """Whether it may return a buffer that it was not given and did not allocate."""
    return any(
        op.name in ("affine.load", "func.call", "memref.get_global", "memref.load")
        and any(map(is_buffer, op.results))
        for op in function.walk()
    )


class Overlaps:
    def __init__(self, module: ModuleOp, *, from_outside: bool = False):
        """With `from_outside`, the callers of public functions and of witnesses count too."""
        self._exposed: set[str] = set()
        if from_outside:
            self._exposed = {op.sym_name.data for op in module.ops if is_public(op)}
            self._exposed |= {op.function_name for op in module.ops if isinstance(op, WitnessOp)}
        functions = (op for op in module.ops if isinstance(op, func.FuncOp))
        self._finders = {op.sym_name.data for op in functions if _finds_buffers(op)}
        self._calls: defaultdict[str, list[Sequence[SSAValue]]] = defaultdict(list)
        for op in module.walk():
            if isinstance(op, func.CallOp):
                self._calls[op.callee.string_value()].append(tuple(op.operands))
            elif isinstance(op, RequestOp) and not isinstance(op, PullbackOp):
                self._calls[op.function_name].append(tuple(op.operands))
        self._origins = cache(self._find_origins)
        self._answers: dict[_Pair, bool] = {}

    def may_overlap(self, first: SSAValue, second: SSAValue) -> bool:
        """Follows a pair of parameters out through the callers."""
        pending: list[tuple[_Pair, _Pair | None]] = [((first, second), None)]
        passed_as: dict[_Pair, _Pair | None] = {}
        while pending:
            buffers, parameters = pending.pop()
            left, right = map(self._origins, buffers)
            pairs = list(product(left or (), right or ()))
            if left is None or right is None or left & right or any(map(self._meet, pairs)):
                while parameters is not None:
                    self._answers[parameters] = True
                    parameters = passed_as[parameters]
                return True
            for pair in pairs:
                if pair not in passed_as and pair not in self._answers:
                    passed_as[pair] = parameters
                    pending += ((arguments, pair) for arguments in self._at_callers(pair))
        self._answers.update(dict.fromkeys(passed_as, False))
        return False

    def _meet(self, pair: _Pair) -> bool:
        """Whether two origins are known to overlap in some call."""
        first, second = map(function_of, pair)
        if first is not None and first is second and first.sym_name.data in self._exposed:
            if not any(map(is_unaliased, pair)):
                return True
        return self._answers.get(pair, False)

    def _at_callers(self, pair: _Pair) -> Iterator[_Pair]:
        functions = list(map(function_of, pair))
        if all(f or isinstance(origin, str) for f, origin in zip(functions, pair)):
            for function in set(filter(None, functions)):
                for passed in self._calls[function.sym_name.data]:
                    if len(passed) >= len(function.args):
                        a, b = (
                            passed[x.index] if isinstance(x, BlockArgument) else x for x in pair
                        )
                        yield a, b

    def _find_origins(self, buffer: _Origin) -> set[_Origin] | None:
        """`None` if it may be any buffer."""
        found: set[_Origin] = set()
        values = [buffer]
        for value in values:
            if isinstance(value, str) or isinstance(value.owner, _NEW) or function_of(value):
                found.add(value)
                continue
            if (sources := self._sources(value)) is None or len(values) > _MOST_VALUES:
                return None
            if not sources or isinstance(value.owner, func.CallOp):
                found.add(value)
            values += (source for source in sources if source not in values)
        return found

    def _sources(self, value: SSAValue) -> Sequence[_Origin] | None:
        """What a buffer may be, or be a view of."""
        owner = value.owner
        if isinstance(value, BlockArgument) and value.block.prev_block is not None:
            return list(_passed_to(value.block, value.index))
        op = owner.parent_op() if isinstance(owner, Block) else owner
        assert op is not None
        for channel in channels(op):
            for inputs, outputs in channel.columns():
                if value in outputs:
                    return inputs
        match op:
            case memref.GetGlobalOp():
                return [op.name_.string_value()]
            case func.CallOp() if op.callee.string_value() in self._finders:
                return None
            case _ if op.regions or op.name in ("affine.load", "memref.load"):
                return None
            case _ if op.name == "bufferization.clone":
                return ()
            case _:
                return list(filter(is_buffer, op.operands))
