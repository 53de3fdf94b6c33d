"""Global variables and their initializers."""

from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from ad_dialect import runtime as rt
from lowering.swift.builder import Builder
from lowering.swift.calls import Call
from lowering.swift.context import Context
from lowering.swift.frame import Frame, lowers
from lowering.swift.leaves import Unsupported
from lowering.swift.outlining import call_outlined
from lowering.swift.places import Memory, Place, counted_offsets
from lowering.swift.types import Type
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops import literals, memory


def _global(b: Builder, key: str, type: Type) -> Memory:
    destructor = b.program.destructor(counted_offsets(type.leaves, type.offsets), b.location)
    return Memory(b, type, b.value(rt.GlobalOp(key, type.stride, destructor)))


def once(b: Builder, flag: Place, key: object, body: Callable[[Call], None]) -> None:
    """Calls `body` unless the flag is set."""
    c = Context(Call(b, (), b.types.void))
    with c.when(c(flag.load()).eq(0)):
        flag.assign(1)
        call = Call(b, (), b.types.void)
        call_outlined(call, key, "swift.initialize", body)
        call.merged()


@lowers(literals.GlobalAddrOp)
def global_addr(frame: Frame, op: literals.GlobalAddrOp) -> Place:
    b, symbol = frame.b, op.symbol.string_value()
    source, place = b.program.source, _global(b, symbol, frame.pointee(op.result))
    declaration = source.globals.get(symbol)
    if declaration is None or declaration.linkage.data.endswith("external"):
        raise Unsupported(f"the global '{readable_name(symbol)}' is defined in another module")
    if declaration.initializer.first_block is not None:
        raise Unsupported(f"the static initializer of '{readable_name(symbol)}' is not supported")
    allocation = None if b.program.runs_main else source.script_globals.get(symbol)
    if allocation is not None and symbol != frame.initializing:
        steps = _initializer(allocation) if "let" in declaration.flags else None
        if steps is None:
            raise Unsupported(
                f"'{readable_name(symbol)}' is initialized by top-level code, which a call of "
                "one function does not run"
            )

        def initialize(call: Call) -> None:
            script = Frame(call, source.functions["main"], ())
            script.initializing = symbol
            for step in steps:
                script.lower(step)
            call.finish(())

        once(b, _global(b, f"{symbol}.once", b.types.int), symbol, initialize)
    return place


def _initializer(allocation: literals.AllocGlobalOp) -> Sequence[Operation] | None:
    """The instructions of `main` that initialize a constant, if they can run by themselves."""
    steps: list[Operation] = []
    op, unused, is_stored = allocation.next_op, 0, False
    defined: set[Operation] = set()
    while op is not None and not op.successors and not (is_stored and unused == 0):
        if any(operand.owner not in defined for operand in op.operands):
            return None
        if not is_stored and op.operands and steps:
            is_stored = any(use.operation is op for use in steps[0].results[0].uses)
        steps.append(op)
        defined.add(op)
        op = op.next_op
        # The global's own address is used again by later top-level code.
        fresh = [] if len(steps) == 1 else steps[-1].results
        unused += sum(result.uses.get_length() for result in fresh)
        unused -= sum(operand.owner is not steps[0] for operand in steps[-1].operands)
        is_stored = is_stored and not isinstance(steps[-1], memory.MarkUninitializedOp)
    return steps if is_stored and unused == 0 else None
