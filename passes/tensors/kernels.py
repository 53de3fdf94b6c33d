"""
Turns the generics that were on tensors into loops, a kernel at a time.

Equal kernels, such as the layers of a network have, become one function before any of them is
optimized.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence, Set

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.tangents import ZeroOp
from silad.passes.analysis.constants import CONSTANTS
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.symbols import Symbols
from silad.passes.editing import erase, move_before
from silad.passes.tensors.kernel_loops import KernelLoops
from silad.passes.tensors.rows import Kernel, find_kernels
from silad.passes.tensors.stages import is_buffer

_LARGEST_INLINE = 16
"""In points. Loops so short are unrolled, and their buffers become registers."""
_MOST_INLINE = 8
"""Kernels in one function. LLVM is faster on many small functions than on a large one."""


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


def _define(name: str, form: _Form) -> func.FuncOp:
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
    KernelLoops(form.kernel, values).emit(emit)
    emit.insert(func.ReturnOp())
    return function


def _is_in_loop(op: Operation) -> bool:
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, scf.ForOp | scf.WhileOp):
        parent = parent.parent_op()
    return parent is not None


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
    module: ModuleOp, functions: Sequence[func.FuncOp], generics: Set[Operation]
) -> list[func.FuncOp]:
    """Gives the functions that it adds. A generic that needs a check at run time is left."""
    alike: defaultdict[Hashable, list[_Form]] = defaultdict(list)
    in_crowds: set[Kernel] = set()
    for function in functions:
        blocks = dict.fromkeys(op.parent for op in nested_ops(function.regions) if op in generics)
        kernels = [each for block in filter(None, blocks) for each in find_kernels(block, generics)]
        in_crowds.update(kernels if len(kernels) > _MOST_INLINE else ())
        for form in map(_Form, kernels):
            alike[form.key].append(form)
    symbols, added = Symbols(module), list[func.FuncOp]()
    for forms in alike.values():
        first = forms[0].kernel
        is_shared = len(forms) > 1 or (first in in_crowds and not _is_in_loop(first.stages[0].op))
        callee = None
        if is_shared and max(stage.size for stage in first.stages) > _LARGEST_INLINE:
            added.append(callee := _define(symbols.fresh("kernel"), forms[0]))
        for form in forms:
            emit = Emitter.before(form.kernel.stages[-1].op)
            if callee is None:
                KernelLoops(form.kernel, {}).emit(emit)
            else:
                emit.insert(func.CallOp(callee.sym_name.data, form.parameters, ()))
            _remove(form.kernel)
    module.body.block.add_ops(added)
    return added
