"""
Where the derivatives that swiftc has made may be wrong.

swiftc overlooks a value that a callee puts in an instance, a global or a captured variable, or
behind a pointer. It also calls the pullbacks that it has rotated.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from sil_dialect.canonical.contents import (
    declarations_in,
    is_own,
    may_hold_floats,
    rotates_gradients,
)
from sil_dialect.declarations.ops import FieldDeclOp, OtherDeclOp, TypeDeclOp
from sil_dialect.ops.calls import CallInstruction
from sil_dialect.ops.casts import PointerToAddressOp
from sil_dialect.ops.literals import DebugValueOp, FunctionRefOp, GlobalAddrOp
from sil_dialect.ops.memory import LoadBorrowOp, LoadOp
from sil_dialect.ops.symbols import (
    DifferentiabilityWitnessOp,
    FuncOp,
    GlobalOp,
    VTableOp,
    functions_of,
)
from sil_dialect.ownership.storage import called_symbol, uses_of_parts
from sil_dialect.types import BoxType, NominalType, TupleType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext


def _runs_before_derivatives(function: FuncOp) -> bool:
    is_initializer = any(flag.startswith("global_init") for flag in function.flags)
    return is_initializer or function.sym_name.data == "main"


def _variable_arguments(function: FuncOp) -> Iterator[DebugValueOp]:
    for op in function.body.walk():
        if not isinstance(op, DebugValueOp) or op.variable is None:
            continue
        words = op.variable.words
        is_argument = any(word.startswith("argno") for word in words)
        if "var" in words and is_argument and 'name "$error"' not in words:
            yield op


class BlindSpots:
    def __init__(self, module: ModuleOp):
        self._module, self._types = module, TypeContext.of(module)
        self._functions = functions_of(module)
        self._shows_one = cache(self._body_shows_one)

    def may_spoil(self, original: FuncOp) -> bool:
        """Whether swiftc's VJP of the function is in doubt."""
        return self._anywhere or any(map(self._shows_one, self._run_by(original)))

    @cached_property
    def _anywhere(self) -> bool:
        """What leaves no trace in the function into which it is inlined."""
        return any(map(self._is_one, (*self._module.ops, *declarations_in(self._module))))

    def _is_one(self, op: Operation) -> bool:
        match op:
            case DifferentiabilityWitnessOp():
                return rotates_gradients(op, self._functions)
            case FieldDeclOp() if op.kind.data == "var":
                owner = op.parent_op()
                is_shared = isinstance(owner, TypeDeclOp) and owner.kind.data == "class"
                return is_shared and may_hold_floats(self._types, op.type)
            case VTableOp():
                # A local class is not declared, so its properties are unknown.
                return self._is_own_class(op) and not self._types.index.find(op.class_name.data)
            case OtherDeclOp():
                return "UnsafeMutable" in op.text.data
            case FuncOp() if is_own(op):
                types = (slot.type for slot in op.function_type.parameters)
                boxes = (type for type in types if isinstance(type, BoxType))
                return any(may_hold_floats(self._types, box.children[0]) for box in boxes)
            case _:
                return False

    def _is_own_class(self, table: VTableOp) -> bool:
        names = (entry.function.string_value() for entry in table.methods if entry.function)
        return any(is_own(self._functions[name]) for name in names if name in self._functions)

    def _run_by(self, original: FuncOp) -> Iterator[FuncOp]:
        found, seen = [original], {original}
        for function in found:
            yield function
            for op in function.body.walk():
                if isinstance(op, CallInstruction) and not called_symbol(op):
                    yield from self._functions.values()
                    return
                if isinstance(op, FunctionRefOp):
                    callee = self._functions.get(op.callee.string_value())
                    if callee and callee not in seen:
                        seen.add(callee)
                        found.append(callee)

    def _body_shows_one(self, function: FuncOp) -> bool:
        if function.is_declaration or _runs_before_derivatives(function):
            return False
        return any(map(self._changes_global, function.body.walk())) or self._may_capture(function)

    def _may_capture(self, function: FuncOp) -> bool:
        """
        Of an inlined closure, what is left is a `var` among its arguments. The `inout` parameter
        of an inlined function looks the same.
        """
        variables = Counter(op.operand for op in _variable_arguments(function))
        for argument, slot in zip(function.inputs, function.function_type.parameters):
            if slot.convention == "inout":
                variables[argument] -= 1
        types = (type_of(value).object_type for value in variables.elements())
        return any(may_hold_floats(self._types, type) for type in types)

    @cached_property
    def _variables(self) -> set[str]:
        """The global variables that may hold a float, and the functions that give their address."""
        names = {
            op.sym_name.data
            for op in self._module.ops
            if isinstance(op, GlobalOp) and "let" not in op.flags and is_own(op)
            if isinstance(op.type, NominalType | TupleType)
            and may_hold_floats(self._types, op.type)
        }
        return names | {re.sub("vpZ?$", "vau", name) for name in names}

    def _changes_global(self, op: Operation) -> bool:
        if isinstance(op, GlobalAddrOp):
            name = op.symbol.string_value()
        elif isinstance(op, PointerToAddressOp):
            name = called_symbol(op.operand.owner)
        else:
            return False
        users = (use.operation for use, _ in uses_of_parts(op.result))
        is_only_read = all(isinstance(user, LoadOp | LoadBorrowOp) for user in users)
        return name in self._variables and not is_only_read
