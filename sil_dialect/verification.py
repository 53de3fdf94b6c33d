"""The checks behind the ops' verifiers. Ownership has a verifier of its own."""

from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from ad_dialect.functions import Derivative, check_indices
from sil_dialect.ops.instruction import Instruction, require_type, type_of
from sil_dialect.ops.symbols import LINKAGES, DifferentiabilityWitnessOp, FuncOp, functions_of
from sil_dialect.text.grammar import elements_of
from sil_dialect.text.syntax import Flags, is_among
from sil_dialect.traits import OnlyWithoutOwnership, OnlyWithOwnership
from sil_dialect.typesystem.context import TypeContext


def check_flags(op: Instruction) -> None:
    groups = [element for element in elements_of(type(op)) if isinstance(element, Flags)]
    for flag in op.flags:
        if not any(is_among(flag, group.choices) for group in groups):
            raise VerifyException(f"unexpected flag '{flag}'")
    for group in groups:
        if group.exactly_one and len(group.chosen(op)) != 1:
            raise VerifyException(f"expected one of [{'], ['.join(group.choices)}]")


def verify_instruction(op: Instruction) -> None:
    types = TypeContext.of(op)
    check_flags(op)
    for value in (*op.operands, *op.results):
        type_of(value)
    if isinstance(function := op.parent_op(), FuncOp):
        if op.has_trait(OnlyWithoutOwnership if function.has_ownership else OnlyWithOwnership):
            where = "in" if function.has_ownership else "outside"
            raise VerifyException(f"{op.name} is not allowed {where} an [ossa] function")
    op.check(types)
    if (inferred := op.infer(types)) is not None:
        if len(inferred) != len(op.results):
            raise VerifyException(f"expected {len(inferred)} results, not {len(op.results)}")
        for result, type in zip(op.results, inferred):
            require_type(types, "the result", type_of(result), type)


def verify_function(op: FuncOp) -> None:
    if op.linkage.data not in LINKAGES:
        raise VerifyException(f"'{op.linkage.data}' is no linkage")
    if entry := op.region.first_block:
        types = TypeContext.of(op)
        expected = types.body_type(op.function_type).argument_types
        if len(expected) != len(entry.args):
            raise VerifyException(
                f"expected {len(expected)} entry arguments, not {len(entry.args)}"
            )
        for argument, type in zip(entry.args, expected):
            require_type(types, f"entry argument {argument.index}", type_of(argument), type)


def _function(module: Operation, symbol: str) -> FuncOp:
    """Looks a function up in a table that is rebuilt only when it proves stale."""
    found = vars(module).get("_sil_functions", {}).get(symbol)
    if found is None or found.parent_op() is not module or found.sym_name.data != symbol:
        table = vars(module)["_sil_functions"] = functions_of(module)
        found = table.get(symbol)
    if found is None:
        raise VerifyException(f"there is no function @{symbol}")
    return found


def verify_witness(op: DifferentiabilityWitnessOp) -> None:
    if (module := op.parent_op()) is None:
        return
    original = _function(module, op.original.root_reference.data).function_type.constrained(
        op.signature
    )
    indices = op.parameter_indices.data, op.result_indices.data
    check_indices(original, *indices)
    kinds: tuple[Derivative, ...] = ("jvp", "vjp")
    for kind, symbol in zip(kinds, (op.jvp, op.vjp)):
        if symbol:
            found = _function(module, symbol.root_reference.data).function_type
            expected = original.derivative(kind, *indices, op)
            require_type(TypeContext.of(op), f"the {kind.upper()}", found, expected)
