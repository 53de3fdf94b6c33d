"""MLIR's text does not always tell an operation's properties from its other attributes."""

from collections.abc import Mapping, Sequence

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation


def create(
    kind: type[Operation],
    operands: Sequence[SSAValue],
    types: Sequence[Attribute],
    named: Mapping[str, Attribute],
) -> Operation:
    known = kind.get_irdl_definition().properties if issubclass(kind, IRDLOperation) else ()
    return kind.create(
        operands=operands,
        result_types=types,
        properties={name: value for name, value in named.items() if name in known},
        attributes={name: value for name, value in named.items() if name not in known},
    )
