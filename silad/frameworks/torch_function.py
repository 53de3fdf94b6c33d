"""A `torch.autograd.Function` that calls a `FlatFunction`, and whose derivatives are more such."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch

from silad.driver.recipe import Recipe
from silad.driver.trees import Numbers
from silad.frameworks import templates
from silad.frameworks.flat import FlatDerivative, FlatFunction, ordered_arguments, varied_arguments
from silad.frameworks.templates import Slot
from silad.lowering.abi.shapes import tangent_shape
from silad.plans.results import result_shape


def _array(tensor: Any) -> Numbers:
    """NumPy has no `bfloat16`, and `float32` holds each one exactly."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


def _slot_for(leaf: Any) -> Slot | None:
    if not isinstance(leaf, torch.Tensor):
        return None
    name = "float32" if leaf.dtype == torch.bfloat16 else str(leaf.dtype).removeprefix("torch.")
    return Slot(tuple(leaf.shape), np.dtype(name))


@dataclass
class _Run:
    """One call. The form of the user's own function's result is known only once it has run."""

    recipe: Recipe
    arguments: tuple[Any, ...]
    function: FlatFunction | None = None

    taped: tuple[int, ...] = ()
    """The inputs whose gradient will be asked for."""

    second_sweep: Callable[[Any], Any] | None = None

    def outputs(self, arrays: Sequence[Numbers]) -> list[Numbers]:
        recipe, shape = self.recipe, result_shape(self.recipe.signature)
        if self.function is not None:
            return self.function(arrays)
        given = templates.filled(self.arguments, dict(zip(templates.slots(self.arguments), arrays)))
        argnums = varied_arguments(recipe, self.arguments, self.taped)
        if argnums and tangent_shape(shape):
            value, self.second_sweep, _ = recipe.linearize(given, argnums)
        else:
            value = recipe.call(*given)
        result = templates.from_result(shape, value)
        self.function = FlatFunction(recipe, self.arguments, result, checks_form=True)
        return self.function.output_arrays(value)


def _record(run: _Run | _SecondSweep, *tensors: Any) -> Sequence[Any]:
    return cast(Any, _Call).apply(run, *tensors)


def _apply(function: FlatFunction, *tensors: Any) -> Sequence[Any]:
    return _record(_Run(function.recipe, function.arguments, function), *tensors)


def _tensors(arrays: Sequence[Numbers], beside: Sequence[Any]) -> tuple[Any, ...]:
    """On the device of the arguments. Copies, since several arrays may be views of one."""
    device = beside[0].device if beside else None
    return tuple(torch.tensor(np.asarray(array), device=device) for array in arrays)


def _placed(count: int, positions: Sequence[int], tensors: Sequence[Any]) -> tuple[Any, ...]:
    found = dict(zip(positions, tensors))
    return tuple(found.get(position) for position in range(count))


class _Call(torch.autograd.Function):
    @staticmethod
    def forward(run: _Run, *tensors: Any) -> tuple[Any, ...]:
        return _tensors(run.outputs([*map(_array, tensors)]), tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
        ctx.run, *tensors = inputs
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        run, tensors = ctx.run, ctx.saved_tensors
        varied = tuple(index for index, needed in enumerate(ctx.needs_input_grad[1:]) if needed)
        derivative = FlatDerivative(run.function, varied)
        if derivative.is_zero:
            return (None,) * (1 + len(tensors))
        seeds = [cotangents[index] for index in derivative.outputs]
        if run.second_sweep and varied == run.taped and not torch.is_grad_enabled():
            sweep = _SecondSweep(derivative, run.second_sweep)
            gradients = _record(sweep, *seeds)
        else:
            gradients = _apply(derivative.pullback, *tensors, *seeds)
        return None, *_placed(len(tensors), derivative.inputs, gradients)

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> tuple[Any, ...]:
        function, tangents = ctx.run.function, grad_inputs[1:]
        varied = {
            index
            for index, tangent in enumerate(tangents)
            if tangent is not None and (tangent.is_floating_point() or tangent.is_complex())
        }
        derivative = FlatDerivative(function, varied)
        if derivative.is_zero:
            return (None,) * len(function.outputs)
        seeds = [tangents[index] for index in derivative.inputs]
        found = _apply(derivative.pushforward, *ctx.saved_tensors, *seeds)
        return _placed(len(function.outputs), derivative.outputs, found)

    @staticmethod
    def vmap(info: Any, in_dims: Sequence[Any], *args: Any) -> Any:
        (run, *tensors), axes = args, in_dims[1:]
        if isinstance(run, _Run):
            # One tape cannot serve several examples.
            run.taped = ()
        examples: list[Sequence[Any]] = []
        for index in range(info.batch_size):
            example = [t if a is None else t.select(a, index) for t, a in zip(tensors, axes)]
            examples.append(_record(run, *example))
        outputs = tuple(torch.stack(parts) for parts in zip(*examples))
        return outputs, (0,) * len(outputs)


@dataclass(frozen=True)
class _SecondSweep:
    """Stands in for the run of a pullback, where the first sweep has left its tape."""

    derivative: FlatDerivative
    second_sweep: Callable[[Any], Any]

    def outputs(self, cotangents: Sequence[Numbers]) -> list[Numbers]:
        return self.derivative.from_tape(self.second_sweep, cotangents)


def torch_function(recipe: Recipe) -> Callable[..., Any]:
    def call(*positional: Any, **named: Any) -> Any:
        given = ordered_arguments(recipe, positional, named)
        arguments, tensors = templates.with_slots(given, _slot_for)
        run = _Run(recipe, arguments)
        if torch.is_grad_enabled():
            run.taped = tuple(index for index, t in enumerate(tensors) if t.requires_grad)
        outputs = _record(run, *tensors)
        assert run.function is not None
        return templates.filled(run.function.result, dict(zip(run.function.outputs, outputs)))

    call.__name__ = call.__qualname__ = recipe.target.title
    return call
