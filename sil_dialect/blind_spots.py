"""
Where the derivatives that swiftc has made may be wrong.

swiftc overlooks a value that a callee puts in an instance, a global or a captured variable, or
behind a pointer. It also calls the pullbacks that it has rotated.
"""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from sil_dialect.declarations.ops import FieldDeclOp, OtherDeclOp, TypeDeclOp
from sil_dialect.erasure import (
    declarations_in,
    has_erased_nothing,
    is_own,
    may_hold_floats,
    rotates_gradients,
)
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

_INOUT_PARAMETER = re.compile(r"(\w+): inout ")


def _runs_before_derivatives(function: FuncOp) -> bool:
    is_initializer = any(flag.startswith("global_init") for flag in function.flags)
    return is_initializer or function.sym_name.data == "main"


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
        if _runs_before_derivatives(function):
            return False
        return any(self._changes_global(op) or self._is_capture(op) for op in function.body.walk())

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

    @cached_property
    def _inout_names(self) -> set[str]:
        """They look like captures. Where the body is as good as the VJP, they count as such."""
        if has_erased_nothing(self._module):
            return set()
        declared = (op for op in declarations_in(self._module) if isinstance(op, OtherDeclOp))
        names = (name for op in declared for name in _INOUT_PARAMETER.findall(op.text.data))
        return {f'name "{name}"' for name in ("self", *names)}

    def _is_capture(self, op: Operation) -> bool:
        """Of an inlined closure, what is left is a `var` among its arguments."""
        if not isinstance(op, DebugValueOp) or op.variable is None:
            return False
        words = op.variable.words
        if "var" not in words or not any(word.startswith("argno") for word in words):
            return False
        if 'name "$error"' in words:
            return False
        holds_floats = may_hold_floats(self._types, type_of(op.operand).object_type)
        return holds_floats and self._inout_names.isdisjoint(words)
