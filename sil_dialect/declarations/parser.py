"""The grammar of the Swift declarations in a SIL file. Their types are kept as written."""

import re
from collections.abc import Callable

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Block, Region
from xdsl.utils.exceptions import VerifyException

from sil_dialect.declarations.entity import Entity
from sil_dialect.declarations.ops import (
    AliasDeclOp,
    AssociatedTypeDeclOp,
    CaseDeclOp,
    OtherDeclOp,
    TypeDeclOp,
)
from sil_dialect.declarations.properties import default_value, stored_properties
from sil_dialect.types import (
    GenericSignature,
    NominalType,
    Requirement,
    SwiftType,
    TupleType,
)
from sil_dialect.types.attributes import TypeList, Words
from sil_dialect.types.cursor import IDENTIFIER, Cursor, SyntaxFault, single_spaced
from sil_dialect.types.parser import TypeParser, protocols_of

_ATTRIBUTE = re.compile(rf"@{IDENTIFIER}(?:\.{IDENTIFIER})*(?:<[^\n]*?>(?=[\s(]))?")
_MODIFIER = re.compile(
    r"(?:public|private|fileprivate|internal|package|open|static|final|override|required"
    r"|convenience"
    r"|mutating|nonmutating|lazy|weak|unowned|indirect|dynamic|optional|prefix|postfix|infix"
    r"|nonisolated|isolated|distributed|consuming|borrowing|__consuming|_const"
    r"|class(?=\s+(?:func|var|let|subscript|final|override|nonisolated)\b))\b(?:\(\w+\))?"
)
_KEYWORD = re.compile(
    r"(?:struct|class|actor|enum|protocol|extension|var|let|case|typealias|associatedtype"
    r"|func|init|deinit|subscript|import|operator|precedencegroup|macro)\b"
)
_DECLARED_NAME = re.compile(rf"{IDENTIFIER}|`[^`\n]+`|[^\s(<]+")
_STATEMENTS = re.compile(r"\{[\w\s]*+[^}]")
_CONTINUATION = re.compile(r"[{(<:=]|->|(?:where|throws|rethrows|async)\b")
_UNFINISHED = (",", ":", "->", " =", " where")
_LABEL = re.compile(rf"(?:{IDENTIFIER} +)?({IDENTIFIER}|`[^`\n]+`) *:")
_CASE = re.compile(r"case\b")
_WHOLE = re.compile(r"( *)(?:.*\{\n(?:(?:\1 .*)?\n)*+\1\}|.*)")
"""A line, and the block that it opens, as swiftc indents them."""
_TYPE_KINDS = ("struct", "class", "actor", "enum", "protocol", "extension")


class DeclarationParser:
    def __init__(
        self,
        cursor: Cursor,
        locate: Callable[[int], LocationAttr] | None = None,
        is_lenient: bool = False,
    ):
        """If lenient, it leaves out each declaration that it cannot read."""
        self._is_lenient = is_lenient
        self._cursor = cursor
        self._types = TypeParser(cursor)
        self._locate = locate

    def declaration(self, container: str | None = None) -> list[Entity]:
        """One declaration, or several cases, inside a type of the kind `container`."""
        cursor, start = self._cursor, self._cursor.skip()
        try:
            return self._declaration(container)
        except (SyntaxFault, VerifyException):
            cursor.offset = start
            if not self._is_lenient or not self._skip(container):
                raise
            return []

    def _skip(self, container: str | None) -> bool:
        """False for a stored property or a case, without which its type must not be declared."""
        cursor = self._cursor
        flags = self._flags()
        if container and "static" not in flags and ("@_hasStorage" in flags or cursor.peek(_CASE)):
            return False
        line = cursor.text.rfind("\n", 0, cursor.skip()) + 1
        whole = _WHOLE.match(cursor.text, line)
        cursor.offset = max(whole.end() if whole else 0, cursor.offset + 1)
        return True

    def _declaration(self, container: str | None) -> list[Entity]:
        cursor = self._cursor
        start, flags = cursor.skip(), self._flags()
        if cursor.at("#if"):
            cursor.fail("#if is not supported: keep only the declarations that apply")
        keyword = cursor.require(_KEYWORD, "a declaration")[0]
        if keyword in _TYPE_KINDS:
            found: list[Entity] = [self._type(keyword, flags)]
        elif keyword == "case":
            found = [self._case(flags)]
            while cursor.accept(","):
                found.append(self._case(flags))
        elif keyword == "typealias" and not cursor.at("AnyObject"):
            # The type parser knows `AnyObject` itself, so its alias stays as it is written.
            found = [self._alias(flags)]
        elif keyword == "associatedtype":
            found = [self._associated_type(flags)]
        elif self._at_variable(keyword, flags, container):
            found = stored_properties(self._types, keyword, flags) or [self._other(keyword, flags)]
        else:
            found = [self._other(keyword, flags)]
        if self._locate:
            for op in found:
                op.location = self._locate(start)
        return found

    def _flags(self) -> list[str]:
        cursor = self._cursor
        flags: list[str] = []
        while found := cursor.match(_ATTRIBUTE) or cursor.match(_MODIFIER):
            applied = cursor.text.startswith("(", cursor.offset)
            flags.append(found[0] + (cursor.on_one_line(one_group=True) if applied else ""))
            cursor.next_line()
        return flags

    def _generic_names(self, requirements: list[Requirement]) -> Words | None:
        cursor = self._cursor

        def parameter() -> str:
            is_pack = cursor.accept("each")
            is_value = not is_pack and cursor.accept("let")
            name = cursor.name("a generic parameter")
            if cursor.accept(":"):
                bounds = protocols_of(self._types.type())
                requirements.extend(
                    Requirement(NominalType(name), ":", b) for b in bounds if not is_value
                )
            if is_value:
                return f"let {name}"
            return f"each {name}" if is_pack else name

        return Words(cursor.separated(parameter, ">")) if cursor.accept("<") else None

    def _inherits(self) -> TypeList | None:
        inherited: list[SwiftType] = []
        while self._cursor.accept("," if inherited else ":"):
            self._cursor.accept("nonisolated")
            if self._cursor.accept("class"):
                inherited.append(NominalType("AnyObject"))
            else:
                inherited += protocols_of(self._types.type()) or (NominalType("Copyable"),)
        return TypeList(tuple(inherited)) if inherited else None

    def _constraints(self, requirements: list[Requirement]) -> GenericSignature | None:
        requirements += self._types.where_clause()
        return GenericSignature((), tuple(requirements)) if requirements else None

    def _type(self, kind: str, flags: list[str]) -> TypeDeclOp:
        cursor = self._cursor
        requirements: list[Requirement] = []
        if kind == "extension":
            identifier, names = self._extended(requirements), None
        else:
            identifier, names = cursor.name(), self._generic_names(requirements)
        inherits, constraints = self._inherits(), self._constraints(requirements)
        cursor.expect("{")
        members = Block()
        with cursor.nested():
            while cursor.next_line() and not cursor.at("}"):
                members.add_ops(self.declaration(kind))
                cursor.accept(";")
        cursor.expect("}")
        return TypeDeclOp(
            kind=kind,
            identifier=identifier,
            generic_names=names,
            inherits=inherits,
            constraints=constraints,
            flags=flags,
            region=Region(members),
        )

    def _extended(self, requirements: list[Requirement]) -> str:
        start, extended = self._cursor.skip(), self._types.type()
        if not isinstance(extended, NominalType):
            self._cursor.fail("expected the name of a type", start)
        requirements += [Requirement(p, "==", a) for p, a in extended.substitutions.items()]
        return extended.path

    def _case(self, flags: list[str]) -> CaseDeclOp:
        cursor = self._cursor
        identifier, payload = cursor.name(), None
        if cursor.accept("("):
            elements = cursor.separated(self._payload_element, ")")
            payload = TupleType(
                tuple(t for _, t in elements), tuple(label for label, _ in elements)
            )
            if len(elements) == 1 and not payload.labels:
                payload = payload.elements[0]
        default_value(self._cursor)
        return CaseDeclOp(identifier=identifier, payload=payload, flags=flags)

    def _payload_element(self) -> tuple[str, SwiftType]:
        label = found[1].strip("`") if (found := self._cursor.match(_LABEL)) else ""
        type = self._types.type()
        default_value(self._cursor)
        return "" if label == "_" else label, type

    def _alias(self, flags: list[str]) -> AliasDeclOp:
        identifier, names = self._cursor.name(), self._generic_names([])
        self._cursor.expect("=")
        type = self._types.type()
        self._types.where_clause()
        return AliasDeclOp(identifier=identifier, generic_names=names, type=type, flags=flags)

    def _associated_type(self, flags: list[str]) -> AssociatedTypeDeclOp:
        identifier, inherits = self._cursor.name(), self._inherits()
        default = self._types.type() if self._cursor.accept("=") else None
        return AssociatedTypeDeclOp(
            identifier=identifier,
            inherits=inherits,
            default=default,
            constraints=self._constraints([]),
            flags=flags,
        )

    def _at_variable(self, kind: str, flags: list[str], container: str | None) -> bool:
        """Whether an instance property is next, which may be stored."""
        if kind not in ("var", "let") or container not in ("struct", "class", "actor"):
            return False
        return not {"static", "class"}.intersection(flags)

    def _other(self, kind: str, flags: list[str]) -> OtherDeclOp:
        cursor = self._cursor
        named = kind not in ("init", "deinit", "subscript") and cursor.peek(_DECLARED_NAME)
        identifier = named[0].strip("`") if named else kind
        text = "" if kind == "deinit" else self._as_written()
        while cursor.peek(_CONTINUATION) or (kind != "operator" and text.endswith(_UNFINISHED)):
            if not (more := self._as_written()):
                break
            text = f"{text} {more}".lstrip()
        return OtherDeclOp(kind=kind, identifier=identifier, text=text, flags=flags)

    def _as_written(self) -> str:
        """The rest of the line, on one line unless it has statements, which line ends separate."""
        cursor, start = self._cursor, self._cursor.skip()
        text = cursor.balanced()
        if "\n" in text and _STATEMENTS.search(single_spaced(text)):
            return text
        cursor.offset = start
        return cursor.on_one_line()
