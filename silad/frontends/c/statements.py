"""C's statements. One that cannot be translated becomes a call that silad refuses at its line."""

from abc import abstractmethod
from collections.abc import Generator, Sequence
from contextlib import contextmanager

from silad.frontends.c.code import Code, CValue, Location
from silad.frontends.c.expressions import Expressions
from silad.frontends.c.syntax_tree import (
    Node,
    Untranslatable,
    children,
    position_of,
    without_parentheses,
)
from silad.frontends.c.types import INT, VOID, CType, CTypes, Kind

_LABELS = ("LabelStmt", "CaseStmt", "DefaultStmt")


class Statements(Expressions):
    def __init__(self, code: Code, types: CTypes):
        super().__init__(code, types)
        self.result = VOID
        self._exits: dict[str, str] = {}
        """The Swift statements for `break`, `continue` and each `goto` that is in reach."""

    @abstractmethod
    def declare(self, declaration: Node) -> None: ...

    @abstractmethod
    def refuse(self, construct: Untranslatable) -> None: ...

    def statement(self, node: Node) -> None:
        code, start = self.code, len(self.code.lines)
        code.position = position_of(node) or code.position
        try:
            self._statement(node, children(node))
        except Untranslatable as construct:
            del code.lines[start:]
            self.refuse(construct)

    def _statement(self, node: Node, parts: list[Node]) -> None:
        code = self.code
        match kind := node["kind"]:
            case "CompoundStmt":
                self._block(parts)
            case "DeclStmt":
                for declaration in parts:
                    self.declare(declaration)
            case "IfStmt":
                with code.block(f"if {self.condition(parts[0])}"):
                    self.statement(parts[1])
                    code.add("} else {")
                    for otherwise in parts[2:]:
                        self.statement(otherwise)
            case "WhileStmt":
                self._loop(parts[1], before=parts[0])
            case "DoStmt":
                self._loop(parts[0], after=parts[1])
            case "ForStmt":
                if parts[0]:
                    self.statement(parts[0])
                self._loop(parts[4], before=parts[2], step=parts[3])
            case "SwitchStmt":
                self._switch(self.value_as(parts[0], self.types.of(parts[0])), parts[1])
            case "ReturnStmt":
                code.add(f"return {self.value_as(parts[0], self.result).text if parts else '()'}")
            case "BreakStmt" | "ContinueStmt" | "GotoStmt":
                if (jump := self._exits.get(node.get("targetLabelDeclId", kind))) is None:
                    raise Untranslatable("a goto into a block")
                code.add(jump)
            case "LabelStmt" | "AttributedStmt":
                self.statement(parts[-1])
            case "NullStmt":
                pass
            case _ if "valueCategory" in node:
                self.value(node)
            case _:
                raise Untranslatable(f"a statement of the kind {kind}")

    @contextmanager
    def _with_exits(self, exits: dict[str, str]) -> Generator[None]:
        outer, self._exits = self._exits, self._exits | exits
        try:
            yield
        finally:
            self._exits = outer

    def _loop(
        self,
        body: Node,
        before: Node | None = None,
        step: Node | None = None,
        after: Node | None = None,
    ) -> None:
        code = self.code
        loop, turn = code.fresh("loop"), code.fresh("turn")
        with code.block(f"{loop}: while true"):
            if before:
                code.add(f"if !{self.condition(before)} {{ break }}")
            exits = {"BreakStmt": f"break {loop}", "ContinueStmt": f"break {turn}"}
            with code.block(f"{turn}: do"), self._with_exits(exits):
                self.statement(body)
            if step:
                self.value(step)
            if after:
                code.add(f"if !{self.condition(after)} {{ break }}")

    def _block(self, statements: Sequence[Node]) -> None:
        if not any(statement["kind"] == "LabelStmt" for statement in statements):
            for statement in statements:
                self.statement(statement)
        else:
            self.code.add(f"var {(start := self.code.fresh('start'))} = 0")
            self._run_sections(_sections(statements), start)

    def _switch(self, chosen: CValue, body: Node) -> None:
        code = self.code
        sections = _sections(children(body) if body["kind"] == "CompoundStmt" else [body])
        labels = [(n, label) for n, (found, _) in enumerate(sections) for label in found]
        if len(labels) - sum(label["kind"] == "LabelStmt" for _, label in labels) != _cases(body):
            raise Untranslatable("a case within a nested block")
        default = next((n for n, label in labels if label["kind"] == "DefaultStmt"), len(sections))
        start, switch = code.fresh("start"), code.fresh("switch")
        code.add(f"var {start} = {default}")
        for number, label in labels:
            if label["kind"] == "CaseStmt":
                bounds = [self.value_as(each, chosen.type).text for each in children(label)[:-1]]
                test = f"{chosen.text} >= {bounds[0]}, {chosen.text} <= {bounds[-1]}"
                code.add(f"if {test} {{ {start} = {number} }}")
        with code.block(f"{switch}: do"), self._with_exits({"BreakStmt": f"break {switch}"}):
            self._run_sections(sections, start)

    def _run_sections(self, sections: Sequence[tuple[list[Node], list[Node]]], start: str) -> None:
        """Runs them from the one that the variable `start` names, and again after a `goto`."""
        code, again = self.code, self.code.fresh("again")
        jumps = {
            label["declId"]: f"{start} = {number}; continue {again}"
            for number, (labels, _) in enumerate(sections)
            for label in labels
            if "declId" in label
        }
        with code.block(f"{again}: while true" if jumps else "do"), self._with_exits(jumps):
            for number, (_, statements) in enumerate(sections):
                with code.block(f"if {start} <= {number}"):
                    for statement in statements:
                        self.statement(statement)
            if jumps:
                code.add("break")

    def initialize(self, place: Location, initializer: Node) -> None:
        """What the initializer leaves out must be zero already."""
        node, code = without_parentheses(initializer), self.code
        if node["kind"] == "ImplicitValueInitExpr":
            return
        if node["kind"] != "InitListExpr":
            code.store(self.value(node), place)
            return
        for index, item in enumerate(listed(node)):
            if place.type.kind is Kind.ARRAY:
                self.initialize(code.element(place, code.let(INT, str(index))), item)
            else:
                is_struct = place.type.kind is Kind.STRUCT
                self.initialize(code.members(place)[index] if is_struct else place, item)


def listed(initializer: Node) -> list[Node]:
    """The items in braces. If some are left out, clang lists them after the value for those."""
    return initializer.get("array_filler", [{}])[1:] or children(initializer)


def holds_array(code: Code, type: CType) -> bool:
    members = code.members(Location(type, "")) if type.kind is Kind.STRUCT else ()
    return type.kind is Kind.ARRAY or any(holds_array(code, member.type) for member in members)


def _sections(statements: Sequence[Node]) -> list[tuple[list[Node], list[Node]]]:
    """The statements of a block, cut before each label: the labels of a part, then the part."""
    sections: list[tuple[list[Node], list[Node]]] = [([], [])]
    for statement in statements:
        if statement["kind"] in _LABELS:
            sections.append(([], []))
        while statement["kind"] in _LABELS:
            sections[-1][0].append(statement)
            statement = children(statement)[-1]
        sections[-1][1].append(statement)
    return sections


def _cases(node: Node) -> int:
    inner = (child for child in children(node) if child.get("kind") != "SwitchStmt")
    return (node.get("kind") in ("CaseStmt", "DefaultStmt")) + sum(map(_cases, inner))
