"""What the SIL that a program was made from does with stored properties, instances and globals."""

from dataclasses import dataclass

from sil_dialect.ops import aggregates, allocations, literals
from sil_dialect.types import NominalType
from sil_dialect.types.values import type_of
from silad.lowering.swift_base.building.program import CoreModule
from silad.lowering.swift_base.checks.global_changes import modified_properties

_PROJECTIONS = (
    aggregates.StructExtractOp,
    aggregates.StructElementAddrOp,
    aggregates.RefElementAddrOp,
)


@dataclass(frozen=True)
class Usage:
    """Properties and classes go by their names, so each set may hold too much."""

    used: frozenset[str]
    changed: frozenset[str]
    allocated: frozenset[str]
    changes_globals: bool

    @staticmethod
    def of(program: CoreModule) -> "Usage":
        source, context = program.source, program.source.context
        # Top-level code is only searched for the globals that it initializes.
        functions = {each for each in source.walked if each is not source.functions.get("main")}
        used: set[str] = set()
        changed: set[str] = set()
        allocated: set[str] = set()
        for op in (op for function in functions for op in function.body.walk()):
            changed.update(modified_properties(op))
            if isinstance(op, _PROJECTIONS):
                used.add(op.field.identifier)
            elif isinstance(op, literals.KeypathOp):
                used.update(part.member for part in op.pattern.components if part.member)
            elif isinstance(op, aggregates.DestructureStructOp):
                whole = type_of(op.operands[0])
                if context.has_layout(whole):
                    used.update(field.name for field in context.fields(whole))
            elif isinstance(op, allocations.AllocRefOp):
                if isinstance(type := type_of(op.results[0]), NominalType):
                    allocated.add(type.path)
        changes_globals = program.changes.is_any_made_by(functions)
        return Usage(frozenset(used), frozenset(changed), frozenset(allocated), changes_globals)
