"""The calls of C's library and of clang's builtins that have a meaning of their own in Swift."""

from collections.abc import Sequence

from silad.frontends.c.code import CValue
from silad.frontends.c.expressions import Expressions
from silad.frontends.c.syntax_tree import Node, Untranslatable, children, without_parentheses
from silad.frontends.c.types import BOOL, INT, VOID, CType, Kind

_CONSTANTS = {
    **{name + suffix: ".infinity" for name in ("inf", "huge_val") for suffix in ("", "f")},
    **dict.fromkeys(("nan", "nanf"), ".nan"),
}
_TESTS = {
    "isnan": "{}.isNaN",
    "isinf": "{}.isInfinite",
    "isfinite": "{}.isFinite",
    "isnormal": "{}.isNormal",
    "signbit": "{}.sign == .minus",
    "isgreater": "{} > {}",
    "isgreaterequal": "{} >= {}",
    "isless": "{} < {}",
    "islessequal": "{} <= {}",
    "isunordered": "{}.isNaN || {}.isNaN",
}
_FAILURES = ("abort", "trap", "unreachable", "__assert_fail", "__assert_rtn")


def call_library(
    c: Expressions, name: str, arguments: Sequence[Node], result: CType
) -> CValue | None:
    """`name` is without the prefix of a builtin."""
    code = c.code
    if name in _CONSTANTS:
        return code.let(result, _CONSTANTS[name])
    if name in _TESTS:
        return code.let(BOOL, _TESTS[name].format(*(c.value(each).text for each in arguments)))
    if name in _FAILURES:
        code.add(f'fatalError("{"Assertion failed" if "assert" in name else name}")')
        return CValue("()", VOID)
    match name:
        case "isinf_sign":
            x = c.value(arguments[0]).text
            return code.let(INT, f"{x}.isInfinite ? ({x} < 0 ? -1 : 1) : 0")
        case "expect":
            return c.value_as(arguments[0], result)
        case "malloc" | "calloc":
            cell = _cell(result)
            size = " &* ".join(c.value_as(each, INT).text for each in arguments)
            count = code.let(INT, f"({size}) / {code.structs.size(cell)}").text
            pointer = code.let(result, f".allocate(capacity: {count})")
            code.add(f"{pointer.text}!.initialize(repeating: {code.zero(cell)}, count: {count})")
            return pointer
        case "free":
            return code.let(VOID, f"{_typed(c, arguments[0]).text}?.deallocate() ?? ()")
        case "memcpy" | "memmove" | "memset":
            return _fill(c, name, arguments)
        case _:
            return None


def _cell(pointer: CType) -> CType:
    if pointer.kind is not Kind.POINTER or pointer.parts[0] == VOID:
        raise Untranslatable("memory without a type")
    return pointer.parts[0].cell


def _typed(c: Expressions, argument: Node) -> CValue:
    """A pointer before its conversion to `void *`."""
    while (argument := without_parentheses(argument)).get("castKind") in ("BitCast", "NoOp"):
        argument = children(argument)[0]
    return c.value(argument)


def _fill(c: Expressions, name: str, arguments: Sequence[Node]) -> CValue:
    code, target = c.code, _typed(c, arguments[0])
    cell, size = _cell(target.type), c.value_as(arguments[2], INT).text
    stride = code.structs.size(cell)
    code.add(f'precondition({size} % {stride} == 0, "{name} of a part of a value")')
    count = code.let(INT, f"{size} / {stride}").text
    if name == "memset":
        if without_parentheses(arguments[1]).get("value") != "0":
            raise Untranslatable("memset to anything but 0")
        code.add(f"for i in 0..<{count} {{ {target.text}![i] = {code.zero(cell)} }}")
        return target
    source = _typed(c, arguments[1])
    if _cell(source.type) != cell:
        raise Untranslatable(f"{name} between different types")
    values = f"{source.text}!"
    if name == "memmove":
        values = code.fresh("t")
        code.add(f"let {values} = (0..<{count}).map {{ {source.text}![$0] }}")
    code.add(f"for i in 0..<{count} {{ {target.text}![i] = {values}[i] }}")
    return target
