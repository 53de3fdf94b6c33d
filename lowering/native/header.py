"""The C header of an entry point. Users' names reach it only as identifiers made here."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from silad.lowering.abi.records import Status
from silad.lowering.abi.shapes import TAG, Array, Buffer, Field, Record, Scalar, Shape, Variant

_RESERVED = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl complex concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum errno explicit export extern false
    float for friend goto if imaginary inline int linux long main mutable namespace new noexcept
    noreturn not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
    requires restrict return short signed sizeof static static_assert static_cast stderr stdin
    stdout struct switch template this thread_local throw true try typedef typeid typename typeof
    typeof_unqual union unix unsigned using virtual void volatile while xor xor_eq
    """.split()
)

_STATUSES = (
    Status.OK,
    Status.TRAP,
    Status.OUT_OF_MEMORY,
    Status.STACK_OVERFLOW,
    Status.WRONG_SHAPE,
    Status.EXIT,
)
_IN_HEADER = re.compile("|".join([r"u?int(8|16|32|64)_t", *(f"SILAD_{s.name}" for s in _STATUSES)]))


def identifier(name: str) -> str:
    """The nearest name that means nothing special to C or C++."""
    spelled = re.sub(r"[^\x00-\x7f]", lambda match: f"u{ord(match[0]):04x}", name)
    spelled = re.sub(r"[^A-Za-z0-9]+", "_", spelled).strip("_") or "value"
    if spelled[0].isdigit():
        return f"_{spelled}"
    may_be_macro = spelled.isupper() or spelled.endswith("_t")
    return f"{spelled}_" if spelled in _RESERVED or may_be_macro else spelled


def is_symbol(name: str) -> bool:
    is_identifier = name.isascii() and name.isidentifier()
    return is_identifier and name not in _RESERVED and not _IN_HEADER.fullmatch(name)


def _atoms(name: str, shape: Shape) -> Iterator[tuple[str, Shape]]:
    if isinstance(shape, Variant):
        yield f"{name}_case", Scalar(TAG)
        shape = Record(shape.cases)
    if not isinstance(shape, Record):
        yield name, shape
        return
    for index, field in enumerate(shape.fields):
        yield from _atoms(f"{name}_{field.name or index}", field.shape)


def _c_type(scalar: Scalar) -> str:
    """Of a complex number, that of its parts."""
    if scalar.is_float:
        return "float" if "f32" in scalar.type else "double"
    bits = "64" if scalar.type == "index" else scalar.type.removeprefix("i")
    if bits == "1":
        return "bool"
    return f"uint{bits}_t" if scalar.unsigned else f"int{bits}_t"


class _Names:
    def __init__(self) -> None:
        self._taken: set[str] = set()

    def fresh(self, wanted: str) -> str:
        name = base = identifier(wanted)
        while name in self._taken:
            name = f"{base}{len(self._taken)}"
            base = name
        self._taken.add(name)
        return name


@dataclass(frozen=True)
class CFunction:
    symbol: str
    parameters: Sequence[Field]
    results: Sequence[Field]

    written: Collection[int] = ()
    """The parameters whose buffers it may write to."""


class _Declaration:
    def __init__(self, function: CFunction) -> None:
        self._symbol = function.symbol
        self._names = _Names()
        self.structs: list[str] = []
        self.rows: list[str] = []
        for index, field in enumerate(function.parameters):
            qualifier = "" if index in function.written else "const "
            for name, atom in _atoms(field.name or f"arg{index}", field.shape):
                self.rows.append(self._input(name, atom, qualifier))
        for field in function.results:
            for name, atom in _atoms(field.name or "result", field.shape):
                self.rows.append(self._pointer(name, atom, ""))

    def _input(self, name: str, atom: Shape, qualifier: str) -> str:
        if not isinstance(atom, Scalar):
            return self._pointer(name, atom, qualifier)
        names = (f"{name}_re", f"{name}_im") if atom.type.startswith("complex") else (name,)
        return ", ".join(f"{_c_type(atom)} {self._names.fresh(each)}" for each in names)

    def _pointer(self, name: str, atom: Shape, qualifier: str) -> str:
        own = self._names.fresh(name)
        extents: list[str] = []
        layout: list[str] = []
        if isinstance(atom, Buffer):
            for axis, extent in enumerate(atom.extents):
                if extent is None:
                    suffix = "length" if len(atom.extents) == 1 else f"extent{axis}"
                    extents.append(self._names.fresh(f"{name}_{suffix}"))
                layout.append(extents[-1] if extent is None else str(extent))
        elif not isinstance(atom, Scalar):
            layout = extents = [self._names.fresh(f"{name}_length")]
        element = atom.element if isinstance(atom, Array | Buffer) else atom
        if isinstance(element, Scalar) and element.type.startswith("complex"):
            layout = [*layout, "2"]
        note = f" /* {''.join(f'[{n}]' for n in layout)} */" if layout != extents else ""
        pointer = f"{qualifier}{self._element_type(own, element)} *{own}{note}"
        return ", ".join([pointer, *(f"int64_t {extent}" for extent in extents)])

    def _element_type(self, name: str, element: Shape) -> str:
        if isinstance(element, Scalar):
            return _c_type(element)
        if not isinstance(element, Record | Variant):
            return "char"
        members = _Names()
        lines = [
            f"    {_c_type(atom)} {members.fresh(member)};\n"
            for member, atom in _atoms("", element)
            if isinstance(atom, Scalar)
        ]
        struct = f"struct {self._symbol}_{name}"
        self.structs.append(f"{struct} {{\n{''.join(lines)}}};\n\n")
        return struct


def header(function: CFunction) -> str:
    declaration = _Declaration(function)
    statuses = ",\n".join(f"    SILAD_{status.name} = {status.value}" for status in _STATUSES)
    rows = ",".join(f"\n    {row}" for row in declaration.rows) or "void"
    return f"""\
/* Generated by silad. */
#ifndef SILAD_DECLARED_{function.symbol}
#define SILAD_DECLARED_{function.symbol}

#include <stdbool.h>
#include <stdint.h>

#ifndef SILAD_STATUS_DECLARED
#define SILAD_STATUS_DECLARED
enum silad_status {{
{statuses}
}};
#endif

#ifdef __cplusplus
extern "C" {{
#endif

{"".join(declaration.structs)}\
/* Returns a silad_status, and writes results only if that is SILAD_OK. Arrays are row-major. The
   caller provides each result's memory and states its extents, or passes NULL to skip it. Calls
   share no state. */
int32_t {function.symbol}({rows});

#ifdef __cplusplus
}}
#endif

#endif
"""


def shim_header(symbol: str) -> str:
    return f"""\
/* Generated by silad, for the Swift file beside it. */
#include <stdint.h>

int32_t {symbol}(void *context, int64_t step, void **object);
"""
