"""Defines each routine in a module once, together with its derivatives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Region, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.requests import VJPOp, WitnessOp
from ad_dialect.tangents import ZeroOp
from silad.passes.analysis.symbols import Symbols
from silad.passes.editing import emit_call

Values = Sequence[SSAValue]


class Routine(ABC):
    """A function of tensors of known extents. Equal routines share their code."""

    name: ClassVar[str]

    @abstractmethod
    def body(self, site: Site, arguments: Values) -> Values: ...

    @abstractmethod
    def register(self, library: Library, function: func.FuncOp) -> None:
        """Adds the witnesses of the function that `body` made."""


class LinearRoutine(Routine):
    @abstractmethod
    def transpose(self, site: Site, adjoints: Values) -> Values: ...

    def register(self, library: Library, function: func.FuncOp) -> None:
        inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
        transpose = library.define(function, "transpose", outputs, self.transpose)
        library.witness(function, range(len(inputs)), range(len(outputs)), transpose=transpose)


class SmoothRoutine(Routine):
    """Its first result has a derivative by all its arguments. Any other results are integers."""

    @abstractmethod
    def residuals(self, arguments: Values, results: Values) -> Values:
        """Those of the arguments and results that the derivatives read."""

    @abstractmethod
    def differential(self, site: Site, residuals: Values, tangents: Values) -> SSAValue: ...

    @abstractmethod
    def pullback(self, site: Site, residuals: Values, adjoint: SSAValue) -> Values: ...

    def register(self, library: Library, function: func.FuncOp) -> None:
        inputs, count = function.function_type.inputs.data, len(function.args)
        returned = function.get_return_op()
        assert returned is not None
        saved = [value.type for value in self.residuals(function.args, returned.operands)]

        def jvp(site: Site, operands: Values) -> Values:
            arguments, tangents = operands[:count], operands[count:]
            results = site.call(self, *arguments)
            return *results, self.differential(site, self.residuals(arguments, results), tangents)

        def forward(site: Site, arguments: Values) -> Values:
            results = site.call(self, *arguments)
            return *results, *self.residuals(arguments, results)

        def pullback(site: Site, operands: Values) -> Values:
            return self.pullback(site, operands[:-1], operands[-1])

        seed = returned.operands[0].type
        library.witness(
            function,
            range(count),
            [0],
            jvp=library.define(function, "jvp", [*inputs, *inputs], jvp),
            forward=library.define(function, "forward", inputs, forward),
            pullback=library.define(function, "pullback", [*saved, seed], pullback),
        )


class ForwardRoutine(Routine):
    """Has a differential alone. Its pullback is a request to transpose that."""

    results_with_derivative: ClassVar[Sequence[Sequence[int]]]
    """A witness is made for each set of results, the smallest first."""

    @abstractmethod
    def differentials(
        self, site: Site, arguments: Values, results: Values, tangents: Values, of: Sequence[int]
    ) -> Values: ...

    def register(self, library: Library, function: func.FuncOp) -> None:
        for of in self.results_with_derivative:
            self._register(library, function, of)

    def _register(self, library: Library, function: func.FuncOp, of: Sequence[int]) -> None:
        inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
        saved, seeds = [*inputs, *outputs], [outputs[index] for index in of]
        count = len(inputs)

        def differential(site: Site, operands: Values) -> Values:
            arguments, results = operands[:count], operands[count : len(saved)]
            return self.differentials(site, arguments, results, operands[len(saved) :], of)

        linear = library.define(function, "differential", [*saved, *inputs], differential)

        def jvp(site: Site, operands: Values) -> Values:
            results = site.call(self, *operands[:count])
            call = func.CallOp(linear, [*operands[:count], *results, *operands[count:]], seeds)
            return *results, *site.emit.insert(call).results

        def forward(site: Site, arguments: Values) -> Values:
            results = site.call(self, *arguments)
            return *results, *arguments, *results

        def pullback(site: Site, operands: Values) -> Values:
            zeros = [site.emit.value(ZeroOp(type)) for type in inputs]
            request = VJPOp(
                linear,
                [*operands[: len(saved)], *zeros],
                range(len(saved), len(saved) + count),
                range(len(of)),
                [*seeds, *inputs],
                seeds=operands[len(saved) :],
            )
            return site.emit.insert(request).results[len(of) :]

        library.witness(
            function,
            range(count),
            of,
            jvp=library.define(function, "jvp", [*inputs, *inputs], jvp),
            forward=library.define(function, "forward", inputs, forward),
            pullback=library.define(function, "pullback", [*saved, *seeds], pullback),
        )


class Site:
    """A place at which to emit ops, and calls of routines."""

    def __init__(self, library: Library, emit: Emitter) -> None:
        self.library = library
        self.emit = emit

    def at(self, emit: Emitter) -> Site:
        return Site(self.library, emit)

    def call(self, routine: Routine, *arguments: SSAValue) -> Values:
        function = self.library.function(routine, [a.type for a in arguments], self.emit)
        return emit_call(self.emit, function, arguments)


Body = Callable[[Site, Values], Values]


class Library:
    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._symbols = Symbols(module)
        self._functions: dict[tuple[Routine, *tuple[Attribute, ...]], func.FuncOp] = {}

    def function(self, routine: Routine, types: Sequence[Attribute], user: Emitter) -> func.FuncOp:
        key = (routine, *types)
        if key not in self._functions:
            entry = user.at_end(Block(arg_types=types))
            self._functions[key] = self._add(routine.name, entry, routine.body)
            # Derivatives call the routine itself, so it is known by now.
            routine.register(self, self._functions[key])
        return self._functions[key]

    def define(
        self, original: func.FuncOp, suffix: str, types: Sequence[Attribute], body: Body
    ) -> str:
        """Adds a derivative of a function, and gives its name."""
        entry = Emitter(Block(arg_types=types), None, original.location)
        return self._add(f"{original.sym_name.data}_{suffix}", entry, body).sym_name.data

    def witness(
        self, original: func.FuncOp, wrt: Sequence[int], of: Sequence[int], **derivatives: str
    ) -> None:
        witness = WitnessOp(original.sym_name.data, wrt, of, **derivatives)
        witness.location = original.location
        self._module.body.block.add_op(witness)

    def witness_by_right_sides(self, solve: func.FuncOp, vjp: Body) -> None:
        """With a constant matrix, the pullback of a solve is one more solve."""
        matrix, sides = solve.function_type.inputs.data
        self.witness(solve, [1], [0], vjp=self.define(solve, "vjp", [matrix, sides, sides], vjp))

    def _add(self, stem: str, entry: Emitter, body: Body) -> func.FuncOp:
        returned = entry.insert(func.ReturnOp(*body(Site(self, entry), entry.block.args)))
        type = entry.block.arg_types, returned.operand_types
        function = func.FuncOp(self._symbols.fresh(stem), type, Region(entry.block), "private")
        function.location = entry.location
        self._module.body.block.add_op(function)
        return function
