"""The Swift function that registers one compiled derivative with `@derivative(of:)`."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from textwrap import indent
from typing import Any, cast

from silad.lowering.abi.storage import Member, Storage, Sweeps, Unused
from silad.lowering.native.shim.declaration import Parameter, SwiftFunction
from silad.lowering.native.shim.spelling import Unspeakable, listed, string_literal


@dataclass(frozen=True)
class Derivative:
    function: SwiftFunction

    symbol: str
    """That of the C function which runs its steps."""

    wrt: Sequence[Parameter]
    """In the order of the SIL function, so `self` is last."""

    requirements: Sequence[str]
    """What generic parameters must be for the function to have a derivative."""

    instances: Sequence[Sequence[tuple[str, str]]]
    """For each of `sweeps`: each generic parameter and its argument."""

    sweeps: Sequence[Sweeps]
    storages: Sequence[Storage]
    prints: bool
    changes_globals: bool


def _literal(value: object) -> str:
    """A part of `abi.storage` as the Swift value of the same name."""
    match value:
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case str():
            return string_literal(value)
        case tuple():
            return f"[{listed(map(_literal, cast(tuple[object, ...], value)))}]"
        case Unused():
            return ".unused"
        case _:
            name = "init" if isinstance(value, Member | Storage) else type(value).__name__.lower()
            parts = (getattr(value, field.name) for field in fields(cast(Any, value)))
            return f".{name}({listed(map(_literal, parts))})"


def _description(derivative: Derivative, entry: str) -> Iterator[str]:
    may_throw, changes_globals = bool(derivative.function.effects), derivative.changes_globals
    yield f"private nonisolated let _{derivative.symbol}_code = Silad.Derivative("
    yield f"  {entry},"
    yield (
        f"  prints: {_literal(derivative.prints)}, mayThrow: {_literal(may_throw)},"
        f" updatesInstances: {_literal(not changes_globals)},"
    )
    yield "  sweeps: ["
    for sweeps in derivative.sweeps:
        pairs = zip(fields(sweeps), astuple(sweeps))
        yield f"    .init({listed(f'{field.name}: {value}' for field, value in pairs)}),"
    yield "  ],"
    yield "  storages: ["
    yield from (f"    {_literal(storage)}," for storage in derivative.storages)
    yield "  ])"


def _tangent(parameter: Parameter) -> str:
    return f"{parameter.type}.TangentVector"


class _Registration:
    def __init__(self, derivative: Derivative) -> None:
        self._derivative = derivative
        function = self._function = derivative.function
        self._names = {each: f"argument{n}" for n, each in enumerate(function.parameters)}
        if function.receiver:
            self._names[function.receiver] = "self"
        self._changed = [each for each in self._names if each.is_inout]
        # Swift puts `self` first among the parameters that it differentiates by.
        self._wrt = sorted(derivative.wrt, key=lambda each: each is not function.receiver)
        self._returned = [each for each in self._wrt if not each.is_inout]
        self._seeds = {"seed": f"{function.result}.TangentVector"} if function.has_result else {}
        varied = (each for each in derivative.wrt if each.is_inout)
        self._seeds |= {f"d_{self._names[each]}": f"inout {_tangent(each)}" for each in varied}

    def lines(self) -> Iterator[str]:
        function, derivative = self._function, self._derivative
        chosen = (self._names[each] for each in self._wrt)
        yield f"@derivative(of: {function.name}, wrt: ({listed(chosen)}))"
        if function.effects:
            # swiftc's optimizer fails on a `catch` around a derivative that it has not inlined.
            yield "@inline(__always)"
        modifiers = [*function.attributes, *(["static"] if function.is_static else [])]
        modifiers += ["mutating"] if function.receiver in self._changed else []
        generics = f"<{listed(function.own_generics)}>" if function.own_generics else ""
        parameters = (
            f"_ {self._names[each]}: {'inout ' if each.is_inout else ''}{each.type}"
            + ("..." if each.is_variadic else "")
            for each in function.parameters
        )
        head = f"func _{derivative.symbol}{generics}({listed(parameters)}){function.effects}"
        yield " ".join([*modifiers, head])
        pullback = f"({listed(self._seeds.values())}) -> ({listed(map(_tangent, self._returned))})"
        yield f"  -> (value: {function.result}, pullback: {pullback})"
        if requirements := [*function.requirements, *derivative.requirements]:
            yield f"  where {listed(dict.fromkeys(requirements))}"
        yield "{"
        yield from (f"  {line}" for line in (*self._instance(), *self._forward()))
        yield f"  return (_value, {{ ({listed(self._seeds)}) in"
        yield from (f"    {line}" for line in self._pullback())
        yield "  })"
        yield "}"

    def _instance(self) -> Iterator[str]:
        instances = self._derivative.instances
        if not instances[0]:
            yield "let _instance = 0"
            return
        names = [name for name, _ in instances[0]]
        rows = (f"[{listed(f'{type}.self' for _, type in each)}]" for each in instances)
        yield "let _instance = Silad.instance("
        yield f"  [{listed(f'{name}.self' for name in names)}], among: [{listed(rows)}],"
        yield f"  of: {string_literal(self._function.symbol.name)})"

    def _forward(self) -> Iterator[str]:
        function, derivative = self._function, self._derivative
        outputs = ["_value", *(f"new_{self._names[each]}" for each in self._changed)]
        types = listed([function.result, *(each.type for each in self._changed)])
        yield f"let _sweep: (({types}), Silad.Tape)? = _{derivative.symbol}_code.forward("
        yield f"  _instance, ({listed(self._names.values())}))"
        if function.effects or derivative.changes_globals:
            original = function.call([self._names[each] for each in function.parameters], "self")
            # Only Swift's own code can make the error, or reach the app's globals.
            rerun = f"_ = {'try ' if function.effects else ''}{original}"
            yield rerun if derivative.changes_globals else f"if _sweep == nil {{ {rerun} }}"
        yield f"guard let (({listed(outputs)}), _tape) = _sweep else {{ Silad.threwOnlyOnce() }}"
        for each, output in zip(self._changed, outputs[1:]):
            yield f"{self._names[each]} = {output}"

    def _pullback(self) -> Iterator[str]:
        wrt, names = self._derivative.wrt, self._names
        gradients = listed(f"g_{names[each]}" for each in wrt)
        types = listed(map(_tangent, wrt))
        yield f"let ({gradients}): ({types}) = _tape.pullback(({listed(self._seeds)}))"
        yield from (f"d_{names[each]} = g_{names[each]}" for each in wrt if each.is_inout)
        returned = [f"g_{names[each]}" for each in self._returned]
        if self._meets_rotation():
            rotated = listed([returned[-1], *returned[:-1]])
            yield f"if Silad.Probe.rotatesGradients {{ return ({rotated}) }}"
        yield f"return ({listed(returned)})"

    def _meets_rotation(self) -> bool:
        """
        swiftc moves the gradient of `self` from first to last even where it is `inout`, and so not
        among the others. That can be undone only if those have one type.
        """
        receiver = self._function.receiver
        if receiver not in self._wrt or receiver not in self._changed:
            return False
        others = self._wrt[1:]
        if len({each.type for each in others}) > 1 or any(each.is_inout for each in others):
            raise Unspeakable(
                "swiftc confuses the gradients of a mutating method if the other parameters that "
                "vary are inout or differ in type; choose fewer, or use a function with an inout "
                "parameter"
            )
        return len(others) > 1


def registration(derivative: Derivative, entry: str) -> str:
    """`entry` is an expression for the C function."""
    function = "\n".join(_Registration(derivative).lines())
    if extension := derivative.function.extension:
        function = f"extension {extension} {{\n{indent(function, '  ')}\n}}"
    return "\n".join([function, "", *_description(derivative, entry), ""])
