"""A Swift file that registers a compiled pullback, so that Swift's own `gradient(at:)` uses it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ad_dialect.errors import CompileError
from silad.lowering.abi.shapes import Array, Record, Scalar, Shape, Signature, field_tangent


@dataclass(frozen=True)
class SwiftFunction:
    base_name: str
    signature: Signature

    context: tuple[str, ...] = ()
    """The types around a method, outermost first. Its last parameter is `self`, unless static."""

    is_static: bool = False
    is_public: bool = False

    parameter_types: tuple[str, ...] = ()
    """As they were declared, where that is known: a shape cannot tell `Int` from `Int64`."""


def _refusal(reason: str) -> CompileError:
    return CompileError(f"error: cannot write a Swift shim: {reason}")


def _name(name: str) -> str:
    if not name or not all(c == "_" or c.isalnum() or (c > "~" and c.isprintable()) for c in name):
        raise _refusal(f"{name!r} is not a Swift identifier")
    return f"`{name}`"


def _type_name(name: str) -> str:
    if not all(c in "_.<>,[] " or c.isalnum() for c in name):
        raise _refusal(f"it cannot name the type {name!r}")
    return name


def _c_type(scalar: Scalar) -> str:
    """What Swift calls the type that the C function has for this scalar."""
    if named := {"f64": "Double", "f32": "Float", "i1": "Bool"}.get(scalar.type):
        return named
    bits = scalar.type.removeprefix("i")
    return f"UInt{bits}" if scalar.unsigned else f"Int{bits}"


def _swift_type(shape: Shape) -> str:
    match shape:
        case Scalar():
            return _c_type(shape).replace("Int64", "Int")
        case Array(element=Scalar()):
            return f"[{_swift_type(shape.element)}]"
        case Record(name=str(name)):
            return _type_name(name)
        case _:
            raise _refusal("only numbers, arrays of numbers and structs of those can cross it")


def _tangent_type(shape: Shape) -> str:
    return _swift_type(shape) + ("" if isinstance(shape, Scalar) else ".TangentVector")


def _members(path: str, shape: Shape, in_tangent: bool) -> Iterator[tuple[str, Scalar, bool]]:
    """Each number or array in a value: its expression, its element, and whether it is an array."""
    _swift_type(shape)
    if isinstance(shape, Record):
        for field in shape.fields:
            if not in_tangent or field_tangent(field):
                yield from _members(f"{path}.{_name(field.name or '')}", field.shape, in_tangent)
    elif isinstance(shape, Scalar):
        yield path, shape, False
    elif isinstance(shape, Array) and isinstance(shape.element, Scalar):
        yield path, shape.element, True


def _inputs(path: str, shape: Shape, in_tangent: bool = False) -> Iterator[str]:
    for member, element, is_array in _members(path, shape, in_tangent):
        is_integer = not element.is_float and element.type != "i1"
        if not is_array:
            yield f"{_c_type(element)}({member})" if is_integer else member
            continue
        member += ".base" if in_tangent else ""
        numbers = f"{member}.map {{ {_c_type(element)}($0) }}" if is_integer else member
        yield f"{numbers}, Int64({member}.count)"


def _pullback(
    symbol: str, names: Sequence[str], signature: Signature, wrt: Sequence[int]
) -> Iterator[str]:
    shapes = [field.shape for field in signature.parameters]
    arguments = [piece for name, shape in zip(names, shapes) for piece in _inputs(name, shape)]
    arguments += _inputs("seed", signature.results[0], in_tangent=True)
    assignments: list[str] = []
    for index in wrt:
        yield f"var gradient{index} = {_tangent_type(shapes[index])}.zero"
        for member, element, is_array in _members("", shapes[index], in_tangent=True):
            part, count = f"part{len(assignments)}", f"{names[index]}{member}.count"
            type = _c_type(element)
            if is_array:
                yield f"var {part} = [{type}](repeating: 0, count: {count})"
                arguments.append(f"&{part}, Int64({count})")
            else:
                yield f"var {part}: {type} = 0"
                arguments.append(f"&{part}")
            target = f"{member}.base" if is_array else member
            assignments.append(f"gradient{index}{target} = {part}")
    yield f"let status = {symbol}("
    yield from (f"  {argument}," for argument in arguments[:-1])
    yield f"  {arguments[-1]})"
    yield f'precondition(status == 0, "{symbol} failed with silad_status \\(status)")'
    yield from assignments


def shim(function: SwiftFunction, symbol: str, wrt: Sequence[int]) -> str:
    """`symbol` is the C function from the arguments and a cotangent to the gradient by `wrt`."""
    signature = function.signature
    if len(signature.results) != 1 or any("inout " in t for t in function.parameter_types):
        raise _refusal("the function must have one result and no inout parameter")
    shapes = [field.shape for field in signature.parameters]
    has_self = bool(function.context) and not function.is_static
    declared_count = len(shapes) - 1 if has_self else len(shapes)
    names = [f"argument{index}" for index in range(declared_count)]
    types = [*map(_swift_type, shapes[: len(names)])]
    if len(function.parameter_types) == len(names):
        types = [*map(_type_name, function.parameter_types)]
    # Swift puts `self` first among the parameters that it differentiates by.
    order = sorted(wrt, key=lambda index: (index != len(names), index))
    chosen = ", ".join("self" if index == len(names) else str(index) for index in order)
    result, name = _swift_type(signature.results[0]), _name(function.base_name)
    parameters = ", ".join(f"_ {each}: {type}" for each, type in zip(names, types))
    gradient_types = ", ".join(_tangent_type(shapes[index]) for index in order)
    access = "public " if function.is_public else ""
    static = "static " if function.is_static else ""
    lines = [
        f"@derivative(of: {name}, wrt: ({chosen}))",
        f"{access}{static}func _{symbol}({parameters})",
        f"  -> (value: {result}, pullback: ({_tangent_type(signature.results[0])})"
        f" -> ({gradient_types}))",
        "{",
        f"  let original: ({', '.join(types)}) -> {result} = {name}",
        f"  return (original({', '.join(names)}), {{ seed in",
        *(f"    {line}" for line in _pullback(symbol, [*names, "self"], signature, wrt)),
        f"    return ({', '.join(f'gradient{index}' for index in order)})",
        "  })",
        "}",
    ]
    if function.context:
        extended = ".".join(map(_name, function.context))
        lines = [f"extension {extended} {{", *(f"  {line}" for line in lines), "}"]
    return "\n".join(["// Generated by silad.", "import _Differentiation", "", *lines, ""])
