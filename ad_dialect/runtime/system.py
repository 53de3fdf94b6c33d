"""What a program asks of the operating system."""

from collections.abc import Sequence
from enum import IntEnum, auto

from xdsl.dialects.builtin import i64
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    prop_def,
    var_operand_def,
    var_result_def,
)
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.str_enum import StrEnum

from ad_dialect.references import ref


class Service(StrEnum):
    """Paths and data are string objects. An error is a value of C's `errno`, or zero."""

    CLOCK = auto()
    """The nanoseconds of a `Clock`, or -1 if there is no such clock."""
    SLEEP = auto()
    """For so many nanoseconds."""
    RANDOM = auto()
    """64 bits."""
    OPEN = auto()
    """A descriptor for a path and an `OpenMode`, or an error with a minus sign."""
    READ = auto()
    """All that is left of a descriptor, or null."""
    WRITE = auto()
    SEEK_TO_END = auto()
    """Gives the position."""
    CLOSE = auto()
    READ_LINE = auto()
    """Of standard input, with its line feed. Only the end of the input is empty."""
    FIND = auto()
    """Gives the error for a path that leads nowhere."""
    REMOVE = auto()
    MAKE_DIRECTORY = auto()
    WORKING_DIRECTORY = auto()
    ENVIRONMENT = auto()
    """Each `NAME=value`, followed by a zero byte."""
    ARGUMENTS = auto()
    """Those of the command line, likewise."""
    EXIT = auto()
    """Ends the call from outside with a status, but not the process."""


class Clock(IntEnum):
    """By their numbers on Linux."""

    REAL_TIME = 0
    AWAKE = 1
    PROCESS = 2
    THREAD = 3
    AWAKE_UNADJUSTED = 4
    SINCE_BOOT = 7


class OpenMode(IntEnum):
    READ = 0
    WRITE = 1
    """A file that exists, from its start."""
    REPLACE = 2
    APPEND = 3


_Types = tuple[Attribute, ...]

_SIGNATURES: dict[Service, tuple[_Types, _Types]] = {
    Service.CLOCK: ((i64,), (i64,)),
    Service.SLEEP: ((i64,), ()),
    Service.RANDOM: ((), (i64,)),
    Service.OPEN: ((ref, i64), (i64,)),
    Service.READ: ((i64,), (ref,)),
    Service.WRITE: ((i64, ref), (i64,)),
    Service.SEEK_TO_END: ((i64,), (i64,)),
    Service.CLOSE: ((i64,), ()),
    Service.READ_LINE: ((), (ref,)),
    Service.FIND: ((ref,), (i64,)),
    Service.REMOVE: ((ref,), (i64,)),
    Service.MAKE_DIRECTORY: ((ref,), (i64,)),
    Service.WORKING_DIRECTORY: ((), (ref,)),
    Service.ENVIRONMENT: ((), (ref,)),
    Service.ARGUMENTS: ((), (ref,)),
    Service.EXIT: ((i64,), ()),
}


@irdl_attr_definition
class ServiceAttr(EnumAttribute[Service], SpacedOpaqueSyntaxAttribute):
    """Something that the operating system does."""

    name = "rt.service"


@irdl_op_definition
class SystemOp(IRDLOperation):
    """
    Reads a clock, draws a random number, works on a file, or exits. It is never removed, repeated
    or reordered. It borrows its operands, and an object that it gives is new.
    """

    name = "rt.system"
    inputs = var_operand_def()
    service = prop_def(ServiceAttr)
    outputs = var_result_def()
    assembly_format = "$service `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)"

    def __init__(self, service: Service, inputs: Sequence[SSAValue] = ()):
        super().__init__(
            operands=[inputs],
            result_types=[_SIGNATURES[service][1]],
            properties={"service": ServiceAttr(service)},
        )

    def verify_(self) -> None:
        inputs, outputs = _SIGNATURES[self.service.data]
        if (tuple(self.operand_types), tuple(self.result_types)) != (inputs, outputs):
            takes, gives = (", ".join(map(str, types)) for types in (inputs, outputs))
            raise VerifyException(f"'{self.service.data}' has the type ({takes}) -> ({gives})")
