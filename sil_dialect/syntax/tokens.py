"""What an element of syntax reads from and writes to. SIL text and MLIR each implement it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn

from xdsl.ir import Attribute, Block, Operation, SSAValue

from sil_dialect.types import GenericSignature, Spelled, SwiftType
from sil_dialect.types.attributes import Member, Words
from sil_dialect.types.values import type_of

VALUE = re.compile(r"%[\w$]+")


@dataclass
class Parts:
    """What has been read of one instruction."""

    operands: dict[str, list[Any]] = field(default_factory=dict[str, list[Any]])
    successors: dict[str, list[Block]] = field(default_factory=dict[str, list[Block]])
    properties: dict[str, Attribute] = field(default_factory=dict[str, Attribute])
    flags: list[str] = field(default_factory=list[str])
    result: SwiftType | None = None


class TokenSource(ABC):
    """The tokens of an instruction, in either language."""

    is_sil: ClassVar[bool]
    """MLIR has flags in one list at the front, and needs no type to be said twice."""

    @abstractmethod
    def fail(self, message: str) -> NoReturn: ...
    @abstractmethod
    def accept(self, token: str) -> bool: ...
    @abstractmethod
    def operand(self, typed: bool = True) -> Any | None:
        """The operand that is next, if any, with its type if `typed` allows one."""

    @abstractmethod
    def successor(self) -> Block: ...
    @abstractmethod
    def at_type(self) -> bool: ...
    @abstractmethod
    def type(self, formal: bool = False) -> SwiftType: ...
    @abstractmethod
    def member(self) -> Member: ...
    @abstractmethod
    def signature(self) -> GenericSignature | None: ...
    @abstractmethod
    def symbol(self) -> str: ...
    @abstractmethod
    def integer(self) -> int: ...
    @abstractmethod
    def string(self) -> str: ...
    @abstractmethod
    def word(self) -> str: ...
    @abstractmethod
    def phrase(self) -> str:
        """Text that is kept as it is, up to a comma."""

    @abstractmethod
    def pattern(self) -> str: ...

    def accept_before_formal_type(self) -> bool:
        """Moves over the colon after a method, if its formal type follows."""
        return self.accept(":") and not self.accept("none")

    def named_signature(self) -> tuple[GenericSignature | None, tuple[str, ...]]:
        """With the names of its parameters, unless those are in scope already."""
        signature = self.signature()
        names: list[str] = []
        while self.accept("," if names else "named"):
            names.append(self.string())
        return signature, tuple(names)

    def named(self, name: str) -> Any:
        """The value that a string mentions. Only SIL's strings mention any."""
        self.fail(f"{name} is not defined")

    def flag(self, choices: Sequence[str]) -> str | None:
        return None

    def check_type(self, operand: Any) -> Any:
        """Reads a type that the operand must have. Returns the operand, which may be retyped."""
        self.type()
        return operand

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.fail(f"expected '{token}'")

    def required_operand(self, typed: bool = True) -> Any:
        return self.operand(typed) or self.fail("expected a value")

    def operands(self) -> list[Any]:
        found = [first] if (first := self.operand()) else []
        while found and self.accept(","):
            found.append(self.required_operand())
        return found


class Sink(ABC):
    """Where an instruction is written, in either language."""

    is_sil: ClassVar[bool]

    @abstractmethod
    def text(self, text: str) -> None: ...
    @abstractmethod
    def operand(self, value: SSAValue, typed: bool = False) -> None: ...
    @abstractmethod
    def successor(self, block: Block) -> None: ...
    @abstractmethod
    def attribute(self, attribute: Spelled, prefix: str = "") -> None:
        """`prefix` is what SIL puts before it."""

    @abstractmethod
    def symbol(self, name: str) -> None: ...
    @abstractmethod
    def string(self, text: str) -> None: ...
    @abstractmethod
    def phrase(self, text: str) -> None: ...

    def name_of(self, value: SSAValue) -> str:
        """What a string calls the value. MLIR lists the values after the string."""
        return "%"

    def named_signature(self, signature: GenericSignature, names: Words | None) -> None:
        self.attribute(signature)
        for index, name in enumerate(names.words if names else ()):
            self.text(", " if index else " named ")
            self.string(name)

    def result(self, op: Operation) -> None:
        self.attribute(type_of(op.results[0]), "$")

    def shows_result(self, op: Operation) -> bool:
        """Whether to write a result type that the syntax makes optional."""
        return True

    def implied_operand(self, value: SSAValue) -> None:
        """Where SIL allows no type, not even that of an `undef`."""
        self.operand(value)

    def operands(self, values: Sequence[SSAValue], implied: bool = False) -> None:
        write = self.implied_operand if implied else self.operand
        for index, value in enumerate(values):
            if index:
                self.text(", ")
            write(value)
