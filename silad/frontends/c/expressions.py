"""C's expressions, each evaluated in order into a Swift constant."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

from silad.frontends.c.code import Code, CValue, Location
from silad.frontends.c.syntax_tree import (
    Node,
    Untranslatable,
    children,
    position_of,
    without_parentheses,
)
from silad.frontends.c.types import BOOL, INT, VOID, CType, CTypes, Kind

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_WRAPPING = ("+", "-", "*", "<<", ">>")
_CONVERSIONS = (
    "NoOp IntegralCast IntegralToFloating FloatingToIntegral FloatingCast IntegralToBoolean "
    "FloatingToBoolean PointerToBoolean"
).split()
_NOTHING = CValue("()", VOID)


class Expressions(ABC):
    def __init__(self, code: Code, types: CTypes):
        self.code = code
        self.types = types

    @abstractmethod
    def variable(self, declaration: Node, is_read_only: bool) -> Location: ...

    @abstractmethod
    def constant(self, declaration: Node, type: CType) -> CValue:
        """An enumerator, or a pointer to a function."""

    @abstractmethod
    def call(self, node: Node, result: CType) -> CValue:
        """`result` may be that to which the `void *` of `malloc` is cast."""

    @abstractmethod
    def statement(self, node: Node) -> None: ...

    @abstractmethod
    def temporary(self, initializer: Node) -> Location: ...

    def value(self, node: Node) -> CValue:
        node, outer = without_parentheses(node), self.code.position
        self.code.position = position_of(node) or outer
        value = self._value(node, children(node))
        self.code.position = outer
        return value

    def condition(self, node: Node) -> str:
        return self.code.convert(self.value(node), BOOL).text

    def value_as(self, node: Node, type: CType) -> CValue:
        return self.code.convert(self.value(node), type)

    def _value(self, node: Node, operands: list[Node]) -> CValue:
        """The result of a test is a `Bool`, which is converted where it is used as a number."""
        code, type = self.code, self.types.of(node)
        match node["kind"]:
            case "IntegerLiteral" | "CharacterLiteral":
                bits = CValue(
                    f"({int(node['value']) % 2**64} as UInt)", self.types.parse("unsigned long")
                )
                is_small = 0 <= int(node["value"]) < 2**31
                return code.let(type, str(node["value"])) if is_small else code.convert(bits, type)
            case "FloatingLiteral":
                number = float(node["value"])
                return code.let(type, number.hex() if math.isfinite(number) else ".infinity")
            case "CXXBoolLiteralExpr":
                return code.let(BOOL, "true" if node["value"] else "false")
            case "ImplicitCastExpr" | "CStyleCastExpr":
                return self._cast(node["castKind"], without_parentheses(operands[0]), type)
            case "DeclRefExpr" if node["valueCategory"] == "prvalue":
                return self.constant(node["referencedDecl"], type)
            case "UnaryOperator" if node["opcode"] != "*":
                return self._unary(node, operands[0], type)
            case "BinaryOperator":
                return self._binary(node["opcode"], operands[0], operands[1], type)
            case "CompoundAssignOperator":
                right, place = self.value(operands[1]), self.location(operands[0])
                common = self.types.of(node, "computeResultType")
                old = code.load(place)
                return code.store(self._arithmetic(node["opcode"][:-1], old, right, common), place)
            case "ConditionalOperator":
                return self._choice(self.condition(operands[0]), operands[1], operands[2], type)
            case "CallExpr":
                return self.call(node, type)
            case "UnaryExprOrTypeTraitExpr" if node["name"] == "sizeof":
                sized = self.types.of(operands[0]) if operands else self.types.of(node, "argType")
                return code.let(type, str(code.structs.size(sized)))
            case "StmtExpr":
                *first, last = children(operands[0])
                for statement in first:
                    self.statement(statement)
                if type != VOID:
                    return self.value_as(last, type)
                self.statement(last)
                return _NOTHING
            case _:
                return code.load(self.location(node))

    def _cast(self, kind: str, operand: Node, type: CType) -> CValue:
        code = self.code
        if kind == "NoOp" and operand.get("castKind") == "ArrayToPointerDecay":
            array = self.location(children(operand)[0], type.parts[0].cell.is_const)
            return CValue(code.address(array).text, type)
        if kind in _CONVERSIONS:
            return self.value_as(operand, type)
        match kind:
            case "LValueToRValue":
                return code.load(self.location(operand, is_read_only=True))
            case "ArrayToPointerDecay":
                return CValue(code.address(self.location(operand)).text, type)
            case "FunctionToPointerDecay" if operand["kind"] == "DeclRefExpr":
                return self.constant(operand["referencedDecl"], type)
            case "FunctionToPointerDecay" if operand.get("opcode") == "*":
                return self.value(children(operand)[0])
            case "NullToPointer":
                return code.let(type, "nil")
            case "ToVoid":
                # That is how `assert` keeps an expression from being evaluated.
                if operand["kind"] != "UnaryExprOrTypeTraitExpr":
                    self.value(operand)
                return _NOTHING
            case "BitCast" if operand["kind"] == "CallExpr":
                return code.convert(self.call(operand, type), type)
            case "BitCast":
                source = self.value(operand)
                targets = source.type.parts[0].cell, type.parts[0].cell
                if targets[0] != targets[1] and VOID not in targets:
                    raise Untranslatable("a cast between pointers to different types")
                return code.convert(source, type)
            case _:
                raise Untranslatable(f"the conversion {kind}")

    def _unary(self, node: Node, operand: Node, type: CType) -> CValue:
        code = self.code
        match operator := node["opcode"]:
            case "&" if type.parts[0].kind is Kind.FUNCTION:
                return self._cast("FunctionToPointerDecay", without_parentheses(operand), type)
            case "&":
                return code.address(self.location(operand))
            case "!":
                return code.let(BOOL, f"!{self.condition(operand)}")
            case "++" | "--":
                old = code.load(place := self.location(operand))
                common = INT if type == BOOL else type
                new = self._arithmetic(operator[0], old, code.let(INT, "1"), common)
                stored = code.store(new, place)
                return old if node["isPostfix"] else stored
            case "+" | "-" | "~":
                prefix = "0 &- " if (operator, type.kind) == ("-", Kind.INTEGER) else operator
                return code.let(type, prefix + self.value_as(operand, type).text)
            case _:
                raise Untranslatable(f"the operator {operator}")

    def _binary(self, operator: str, left: Node, right: Node, type: CType) -> CValue:
        code = self.code
        if operator == "=":
            return code.store(self.value(right), self.location(left))
        if operator == ",":
            self.value(left)
            return self.value(right)
        if operator in ("&&", "||"):
            result = code.fresh("t")
            code.add(f"var {result} = {self.condition(left)}")
            with code.block(f"if {'!' * (operator == '||')}{result}"):
                code.add(f"{result} = {self.condition(right)}")
            return CValue(result, BOOL)
        if operator not in _COMPARISONS:
            return self._arithmetic(operator, self.value(left), self.value(right), type)
        common = self.types.of(left)
        unwrap = "!" if common.kind is Kind.POINTER and operator not in ("==", "!=") else ""
        if common.kind is Kind.POINTER and common.parts[0].kind is Kind.FUNCTION:
            tested, null = self.condition(left), without_parentheses(right)
            if null.get("castKind") != "NullToPointer":
                raise Untranslatable("a comparison of pointers to functions")
            return code.let(BOOL, f"{tested} {operator} false")
        first, second = (self.value_as(side, common).text + unwrap for side in (left, right))
        return code.let(BOOL, f"{first} {operator} {second}")

    def _arithmetic(self, operator: str, left: CValue, right: CValue, type: CType) -> CValue:
        code = self.code
        match left.type.kind, right.type.kind:
            case Kind.POINTER, Kind.POINTER:
                cells = left.type.parts[0].cells
                return code.let(INT, f"({left.text}! - {right.text}!) / {cells}")
            case Kind.POINTER, _:
                return code.moved(left, right, operator)
            case _, Kind.POINTER:
                return code.moved(right, left)
            case _:
                wraps = type.kind is Kind.INTEGER and operator in _WRAPPING
                first, second = (code.convert(side, type).text for side in (left, right))
                return code.let(type, f"{first} {'&' * wraps}{operator} {second}")

    def _choice(self, test: str, if_true: Node, if_false: Node, type: CType) -> CValue:
        code, result = self.code, self.code.fresh("t")
        code.add(f"var {result}: {type.swift} = {code.zero(type)}")
        with code.block(f"if {test}"):
            code.add(f"{result} = {self.value_as(if_true, type).text}")
            code.add("} else {")
            code.add(f"{result} = {self.value_as(if_false, type).text}")
        return CValue(result, type)

    def location(self, node: Node, is_read_only: bool = False) -> Location:
        node, code = without_parentheses(node), self.code
        operands = children(node)
        match node["kind"]:
            case "DeclRefExpr":
                return self.variable(node["referencedDecl"], is_read_only)
            case "UnaryOperator" if node["opcode"] == "*":
                return code.pointee(self.value(operands[0]))
            case "ArraySubscriptExpr":
                base, index = sorted(operands, key=lambda o: self.types.of(o).kind != Kind.POINTER)
                if base.get("castKind") == "ArrayToPointerDecay":
                    array = self.location(children(base)[0], is_read_only)
                    return code.element(array, self.value(index))
                return code.pointee(code.moved(self.value(base), self.value(index)))
            case "MemberExpr" if node["isArrow"]:
                return code.member(code.pointee(self.value(operands[0])), node["name"])
            case "MemberExpr" if operands[0]["valueCategory"] == "prvalue":
                return code.member(self.temporary(operands[0]), node["name"])
            case "MemberExpr":
                return code.member(self.location(operands[0], is_read_only), node["name"])
            case "CompoundLiteralExpr" | "MaterializeTemporaryExpr":
                return self.temporary(operands[0])
            case "StringLiteral" | "PredefinedExpr":
                raise Untranslatable("a string")
            case kind:
                raise Untranslatable(f"an expression of the kind {kind}")
