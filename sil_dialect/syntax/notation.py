"""
The notation in which an instruction states its syntax, once for SIL text and for MLIR.

    %name      an operand, or several between commas; `%name!` is always written with its type
    %%name     the same, where SIL allows no type since the rest of the instruction implies it
    ^name      a successor
    $name      a property, or the result's type, after a `$`
    ~name      a formal type; `$~name` if SIL puts a `$` before it all the same
    #name      a member
    @name      a symbol
    [a|b|c=]   any of these flags, of which `c=` takes a value; with `!`, exactly one
    (? ... ?)  a part that is there if its first word is, and is left out if it would be empty
    {...}      one of the `directives`

Everything else stands for itself.
"""

import re
from functools import cache

from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef

from sil_dialect.syntax.directives import DIRECTIVES
from sil_dialect.syntax.elements import (
    Element,
    Flags,
    Literal,
    Operand,
    OptionalPart,
    Property,
    ResultType,
    Successor,
)

_TOKEN = re.compile(
    r"\(\?(?P<optional>.*?)\?\)|\[(?P<flags>[^\]]*)\]!?|\{(?P<directive>\w+)(?::(?P<of>\w+))?\}"
    r"|(?P<sigil>\$~|%%|[%^$~#@])(?P<name>\w+)!?|\w+|."
)
_FLAG_GROUPS = re.compile(r"(?: \[[^\]]*\]!?)*")


@cache
def compile_syntax(syntax: str, op: type[IRDLOperation]) -> tuple[Element, ...]:
    operands = dict(op.get_irdl_definition().operands)

    def element(token: re.Match[str]) -> Element:
        name, marked = token["name"], token[0].endswith("!")
        if token["optional"]:
            return OptionalPart("", compile_syntax(token["optional"], op))
        if token["flags"]:
            following = _FLAG_GROUPS.findall(syntax, token.end())[0]
            neighbours = tuple(re.findall(r"[\w=]+", following))
            return Flags("", tuple(token["flags"].split("|")), marked, neighbours)
        if token["directive"]:
            return DIRECTIVES[token["directive"]](token["of"] or token["directive"])
        match token["sigil"]:
            case None:
                return Literal(token[0])
            case "%" | "%%" as sigil:
                is_optional = isinstance(operands[name], OptionalDef)
                is_variadic = isinstance(operands[name], VariadicDef) and not is_optional
                return Operand(name, is_variadic, marked, sigil == "%%")
            case "^":
                return Successor(name)
            case sigil:
                return ResultType(name) if name == "result" else Property(name, sigil)

    return tuple(map(element, _TOKEN.finditer(syntax)))
