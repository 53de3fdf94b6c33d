"""
Turns the generics that were on tensors into loops, a kernel at a time.

A kernel of some size is a function, which equal kernels share. So the layers of a network are
optimized and compiled once.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence, Set

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.tangents import ZeroOp
from silad.passes.analysis.constants import CONSTANTS
from silad.passes.analysis.effect_flags import UNSAFE, own_flags
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.symbols import Symbols
from silad.passes.analysis.views import is_buffer
from silad.passes.editing import emit_call, erase, move_before
from silad.passes.tensors.kernel_loops import KernelLoops
from silad.passes.tensors.rows import Kernel, find_kernels

_LARGEST_INLINE = 128
"""In points. A longer loop gains more from the promise that nothing overlaps than a call costs."""
_LARGEST_REPEATED = 16
"""Loops so short are unrolled, and their buffers become registers."""


def _constant_of(value: SSAValue) -> Operation | None:
    op = value.owner
    is_constant = type(op) in CONSTANTS or type(op) is ZeroOp
    return op if isinstance(op, Operation) and is_constant else None


def _kind(op: Operation) -> Hashable:
    return type(op), op.result_types, *op.properties.items(), *op.attributes.items()


class _Form:
    """What a kernel takes from outside, and a key that is equal for those that do the same."""

    def __init__(self, kernel: Kernel):
        self.kernel = kernel
        self.parameters: list[SSAValue] = []
        self.constants: list[Operation] = []
        self._numbers: dict[SSAValue, int] = {}
        self._parts: list[Hashable] = [kernel.depth]
        for buffer in kernel.scratch:
            self._define(buffer)
        for stage in kernel.stages:
            body = stage.op.body.block
            self._parts += (stage.extents, stage.point, len(stage.inputs), len(stage.outputs))
            for array, index in (*stage.inputs.values(), *stage.outputs):
                self._use(array)
                self._parts.append(index)
            for element in (*stage.inputs, *body.args[len(stage.op.inputs) :]):
                self._define(element)
            for op in body.ops:
                self._parts.append(_kind(op))
                if own_flags(op) == UNSAFE:
                    # A division by zero names its line.
                    self._parts.append(op.location)
                for value in op.operands:
                    self._use(value)
                for result in op.results:
                    self._define(result)
        self.key = tuple(self._parts)

    def _define(self, value: SSAValue) -> None:
        self._numbers[value] = len(self._numbers)
        if is_buffer(value):
            self._parts.append(value.type)

    def _use(self, value: SSAValue) -> None:
        if value not in self._numbers:
            self._numbers[value] = len(self._numbers)
            if (constant := _constant_of(value)) is None:
                self.parameters.append(value)
                self._parts.append(value.type)
            else:
                self.constants.append(constant)
                self._parts.append(_kind(constant))
        self._parts.append(self._numbers[value])


def _define(name: str, form: _Form, fastmath: bool) -> func.FuncOp:
    """What a kernel writes overlaps nothing else that it is given."""
    promises = ArrayAttr(
        DictionaryAttr({"llvm.noalias": UnitAttr()} if is_buffer(value) else {})
        for value in form.parameters
    )
    types = [value.type for value in form.parameters]
    function = func.FuncOp(name, (types, ()), visibility="private", arg_attrs=promises)
    function.attributes["no_inline"] = UnitAttr()
    function.location = form.kernel.stages[-1].op.location
    emit = Emitter(function.body.block, None, function.location)
    values = dict[SSAValue, SSAValue](zip(form.parameters, function.args))
    for constant in form.constants:
        emit.insert(constant.clone(values))
    KernelLoops(form.kernel, values, fastmath).emit(emit)
    emit.insert(func.ReturnOp())
    return function


def _remove(kernel: Kernel) -> None:
    for free in kernel.frees:
        move_before(free, kernel.stages[-1].op)
    for stage in kernel.stages:
        erase(stage.op)
    for buffer in kernel.scratch:
        for op in (*(use.operation for use in buffer.uses), buffer.owner):
            assert isinstance(op, Operation)
            erase(op)


def emit_kernels(
    module: ModuleOp, functions: Sequence[func.FuncOp], generics: Set[Operation], fastmath: bool
) -> list[func.FuncOp]:
    """Gives the functions that it adds. A generic that needs a check at run time is left."""
    alike: defaultdict[Hashable, list[_Form]] = defaultdict(list)
    for function in functions:
        blocks = dict.fromkeys(op.parent for op in nested_ops(function.regions) if op in generics)
        kernels = [
            each
            for block in filter(None, blocks)
            for each in find_kernels(block, generics, fastmath)
        ]
        for form in map(_Form, kernels):
            alike[form.key].append(form)
    symbols, added = Symbols(module), list[func.FuncOp]()
    for forms in alike.values():
        size, callee = max(stage.size for stage in forms[0].kernel.stages), None
        if size > (_LARGEST_INLINE if len(forms) == 1 else _LARGEST_REPEATED):
            added.append(callee := _define(symbols.fresh("kernel"), forms[0], fastmath))
        for form in forms:
            emit = Emitter.before(form.kernel.stages[-1].op)
            if callee is None:
                KernelLoops(form.kernel, {}, fastmath).emit(emit)
            else:
                emit_call(emit, callee, form.parameters)
            _remove(form.kernel)
    module.body.block.add_ops(added)
    return added
