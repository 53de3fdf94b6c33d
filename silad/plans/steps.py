"""
The ways in which one function is derived from another.

A derivative is a function of the input and a sequence of these. They are plain data, so they key
the cache and they pickle.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import index as as_integer
from typing import Any, ClassVar, cast

from ad_dialect.errors import ArgnumsError

Argnums = int | tuple[int, ...]
"""One argument gives one gradient; a tuple of them, a tuple."""

Choice = int | str | Sequence[int | str]
"""How a user gives `Argnums`: by position or by name."""


@dataclass(frozen=True)
class Gradient:
    """`arguments -> gradient`, or `-> (value, gradient)`."""

    argnums: Argnums
    with_value: bool = False
    has_aux: bool = False

    @property
    def title(self) -> str:
        return "value_and_grad" if self.with_value else "grad"


@dataclass(frozen=True)
class Pushforward:
    """
    `(arguments, a tangent for each of argnums) -> (value, its tangent)`. The tangents of both sides
    repeat `width` times. Without the value, one direction gives its tangent bare.
    """

    argnums: Argnums
    width: int = 1
    with_value: bool = True
    title: ClassVar = "jvp"


@dataclass(frozen=True)
class Pullback:
    """`(arguments, cotangent) -> gradient`."""

    argnums: Argnums
    title: ClassVar = "vjp"


@dataclass(frozen=True)
class Sweeps:
    """
    Two functions, `arguments -> (value, tape)` and `(tape, cotangent) -> gradient`, so always the
    last step. Without `argnums`, the gradient is by every argument that has a tangent.
    """

    argnums: Argnums | None = None
    title: ClassVar = "vjp"


@dataclass(frozen=True)
class Conversion:
    """
    `(value, tangent) -> tangent`, for a parameter or else the result: from the form of the value to
    the type that the source gives for its tangent, or with `to_stored` the other way.
    """

    argnum: int | None
    to_stored: bool = False
    title: ClassVar = "tangent"


@dataclass(frozen=True)
class Jacobian:
    """`arguments -> the derivative of each number of the result by each one of argnums`."""

    argnums: Argnums
    forward: bool

    width: int = 1
    """The most directions in one forward sweep of a loop."""

    runs_once: bool = False
    """Whether to take rows from one run, rather than columns from several."""

    @property
    def title(self) -> str:
        return "jacfwd" if self.forward else "jacrev"


InAxes = int | tuple[int | None, ...]


@dataclass(frozen=True)
class Batch:
    """The same function of a batch of arguments, which gives a batch of results."""

    in_axes: InAxes
    title: ClassVar = "vmap"

    def axes(self, count: int, name: str) -> tuple[int | None, ...]:
        """One for each of `count` parameters."""
        if isinstance(self.in_axes, int):
            return (self.in_axes,) * count
        if len(self.in_axes) != count:
            raise ArgnumsError(f"in_axes has {len(self.in_axes)} items, but {name} takes {count}")
        return self.in_axes


Derivative = Gradient | Pushforward | Pullback | Sweeps | Conversion | Jacobian
Step = Derivative | Batch


@dataclass(frozen=True)
class Target:
    """A function of the input, or a derivative of one."""

    symbol: str

    name: str
    """What diagnostics call the function."""

    steps: tuple[Step, ...] = ()

    guarded: bool = False
    """Whether a zero tangent times a NaN must be zero at once, and not only on a second run."""

    stored_tangents: bool = False
    """Whether each tangent has the form of its value, whatever type the source gives for it."""

    @property
    def derivatives(self) -> list[Derivative]:
        return [step for step in self.steps if not isinstance(step, Batch)]

    @property
    def may_run_twice(self) -> bool:
        steps = self.derivatives
        if self.guarded or not steps or isinstance(steps[-1], Sweeps):
            return False
        return len(steps) == 1 or all(isinstance(step, Jacobian) for step in steps)

    @property
    def title(self) -> str:
        """Such as `grad(grad(loss))`."""
        title = self.name
        for step in self.steps:
            title = f"{step.title}({title})"
        return title


def checked_argnums(argnums: Any) -> Argnums:
    try:
        if not isinstance(argnums, tuple | list | range):
            return as_integer(argnums)
        chosen = tuple(map(as_integer, cast(Any, argnums)))
    except TypeError:
        message = f"argnums must be an integer, a name or a tuple of them, not {argnums!r}"
        raise TypeError(message) from None
    if not chosen:
        raise ArgnumsError("argnums names no argument")
    return chosen


def checked_axes(in_axes: Any) -> InAxes:
    def axis(item: Any) -> int | None:
        if item is not None and (isinstance(item, bool) or not hasattr(item, "__index__")):
            message = f"in_axes must be an integer, None or a tuple of them, not {in_axes!r}"
            raise TypeError(message)
        return None if item is None else as_integer(item)

    is_single = not isinstance(in_axes, tuple | list)
    axes = tuple(map(axis, [in_axes] if is_single else cast(Any, in_axes)))
    mapped = [each for each in axes if each is not None]
    if not mapped:
        raise ArgnumsError("in_axes maps no argument")
    return mapped[0] if is_single else axes


def as_tuple(argnums: Argnums) -> tuple[int, ...]:
    return (argnums,) if isinstance(argnums, int) else argnums


def chosen_parameters(argnums: Argnums, count: int, name: str) -> tuple[int, ...]:
    """`argnums` counted from the front."""
    for index in as_tuple(argnums):
        if not -count <= index < count:
            raise ArgnumsError(f"argnums names argument {index}, but {name} takes {count}")
    chosen = tuple(index % count for index in as_tuple(argnums))
    if len(set(chosen)) != len(chosen):
        raise ArgnumsError(f"argnums names an argument twice: {argnums}")
    return chosen
