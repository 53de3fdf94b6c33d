"""Ops that a script defines, with rules and lowerings, through `silad.loads`."""

from itertools import count

import numpy as np
import pytest
from xdsl.dialects import math, memref, tensor
from xdsl.dialects.builtin import f64
from xdsl.ir import ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect, Pure

import silad
from silad.rules import (
    Flat,
    IsView,
    OpRule,
    ValueRule,
    op_lowering,
    op_rule,
    partials,
    type_lowering,
    type_rule,
)

NUMBERS = count()
ROW = "tensor<?xf64>"


def new_op(*own_traits):
    @irdl_op_definition
    class ScriptOp(IRDLOperation):
        name = f"script.op{next(NUMBERS)}"
        inputs = var_operand_def()
        result = result_def()
        traits = traits_def(*(own_traits or [Pure()]))

    return ScriptOp


def function_of(kind, inputs, result):
    """The function that is just this op, which stands on line 2."""
    names = [f"%x{index}" for index in range(len(inputs))]
    parameters = ", ".join(f"{name}: {type}" for name, type in zip(names, inputs))
    text = f"""func.func @f({parameters}) -> {result} {{
      %y = "{kind.name}"({", ".join(names)}) : ({", ".join(inputs)}) -> {result}
      return %y : {result}
    }}"""
    return silad.loads(text, "mlir")["f"]


def lowered_as(formula, kind=None):
    kind = kind or new_op()
    op_lowering(kind)(lambda op, emit: [formula(*map(emit, op.operands))])
    return kind


def test_the_partials_are_used_and_not_the_lowering():
    kind = lowered_as(lambda x: x.apply(math.FloorOp))
    partials(kind)(lambda x, result: (x * result,))
    f = function_of(kind, ["f64"], "f64")
    assert silad.value_and_grad(f)(2.5) == (2, 5)
    assert silad.grad(silad.grad(f))(2.5) == 2 + 2.5 * 5


def test_an_op_without_a_rule_has_the_derivative_of_its_lowering():
    f = function_of(lowered_as(lambda x: x**3), ["f64"], "f64")
    assert silad.value_and_grad(f)(-2.0) == (-8, 12)


def test_a_formula_may_use_an_op_that_has_only_a_lowering():
    square = lowered_as(lambda x: x * x)
    cube = lowered_as(lambda x: x**3)

    @partials(cube)
    def slope(x, result):
        return (3 * x.emit(square.create(operands=[x.value], result_types=[f64])),)

    assert silad.grad(silad.grad(function_of(cube, ["f64"], "f64")))(5.0) == 30


def test_a_write_through_a_view():
    view = lowered_as(lambda buffer: buffer, new_op(IsView(), Pure()))
    text = f"""func.func @f(%x: f64) -> f64 {{
      %cell = memref.alloca() : memref<f64>
      %view = "{view.name}"(%cell) : (memref<f64>) -> memref<f64>
      memref.store %x, %cell[] : memref<f64>
      %square = arith.mulf %x, %x : f64
      memref.store %square, %view[] : memref<f64>
      %y = memref.load %cell[] : memref<f64>
      return %y : f64
    }}"""
    assert silad.value_and_grad(silad.loads(text, "mlir")["f"])(3.0) == (9, 6)


@pytest.mark.parametrize("type", [ROW, "tensor<3xf32>"])
def test_partials_on_tensors_beside_a_number(type):
    kind = lowered_as(lambda x, k, y: (x > 0).select(x, k * x) + 2 * y)
    partials(kind)(lambda x, k, y, result: ((x > 0).select(1, k), (x > 0).select(0, x), 2))
    f = function_of(kind, [type, type[-4:-1], type], type)
    x, ones = np.array([-2.0, 3.0, -0.5]), np.ones(3)
    value, pullback = silad.vjp(f, x, 0.25, ones)
    assert list(value) == [1.5, 5, 1.875]
    by_x, by_k, by_y = pullback(np.array([1.0, 2.0, 4.0]))
    assert (list(by_x), by_k, list(by_y)) == ([0.25, 2, 1], -4, [2, 4, 8])
    assert list(silad.jvp(f, (x, 0.25, ones), (ones, 1.0, None))[1]) == [-1.75, 1, -0.25]


def test_a_boolean_partial_on_tensors():
    kind = lowered_as(lambda x: (x > 0).select(x, 0))
    partials(kind)(lambda x, result: (x > 0,))
    f = function_of(kind, [ROW], ROW)
    assert silad.jacrev(f)([-1.0, 2.0]).tolist() == [[0, 0], [0, 1]]
    assert silad.jacfwd(f)([-1.0, 2.0]).tolist() == [[0, 0], [0, 1]]


def test_second_derivatives_by_a_number_beside_a_tensor():
    kind = lowered_as(lambda x, k: (k * x).apply(math.ExpOp))
    partials(kind)(lambda x, k, result: (k * result, x * result))
    f = function_of(kind, [ROW, "f64"], ROW)
    x = np.array([0.5, -1.0])
    for outer in (silad.jacfwd, silad.jacrev):
        assert outer(silad.jacrev(f, 1), 1)(x, 2.0) == pytest.approx(x**2 * np.exp(2 * x))


@pytest.mark.parametrize(
    ("formula", "x", "value", "slope"),
    [
        (lambda x: x**0, 0.0, 1, 0),
        (lambda x: x**2.0, 0.0, 0, 0),
        (lambda x: x**5, -3.0, -243, 405),
        (lambda x: x**21, -2.0, -(2**21), 21 * 2**20),
        (lambda x: x**-3, -2.0, -1 / 8, -3 / 16),
        (lambda x: x**0.5, 4.0, 2, 0.25),
        (lambda x: 2**x, 3.0, 8, 8 * np.log(2)),
        (lambda x: x**x, 2.0, 4, 4 + 4 * np.log(2)),
        (lambda x: x ** (x.emit(x.emit.index(3)) ** 2), -2.0, -512, 9 * 256),
    ],
)
def test_powers(formula, x, value, slope):
    f = function_of(lowered_as(formula), ["f64"], "f64")
    assert silad.value_and_grad(f)(x) == (value, pytest.approx(slope, rel=1e-15))


def test_powers_of_tensors_and_integers():
    f = function_of(lowered_as(lambda x, n: x**n + 2**x), [ROW, "i32"], ROW)
    assert list(f([-2.0, 1.0], 3)) == [-7.75, 3]
    assert function_of(lowered_as(lambda n: 3**n + n**20), ["i64"], "i64")(7) == 3**7 + 7**20


def test_what_expand_and_a_lowering_emit_is_checked():
    class Third(OpRule):
        def expand(self, op, emit):
            return [emit.value(tensor.ExtractOp(op.operands[0], [emit.index(2)], f64))]

    expanded, late = new_op(), new_op(MemoryReadEffect())
    op_rule(expanded)(Third)
    op_rule(late)(Flat)
    lowered_as(lambda xs: xs.emit(memref.LoadOp.get(xs.value, [xs.emit.index(2)])), late)
    for f in (function_of(expanded, [ROW], "f64"), function_of(late, ["memref<?xf64>"], "f64")):
        for each in (f, silad.value_and_grad(f)):
            with pytest.raises(silad.TrapError, match="<string>:2:.*index out of range"):
                each([1.0])


def test_a_rule_that_is_given_again_holds_for_the_next_derivative():
    kind = lowered_as(lambda x: x)
    f = function_of(kind, ["f64"], "f64")
    for slope in (2, 3):
        partials(kind)(lambda x, result, slope=slope: (slope,))
        assert silad.grad(f)(1.0) == slope


def test_a_buffer_of_another_type():
    @irdl_attr_definition
    class Celsius(ParametrizedAttribute, TypeAttribute):
        name = "script.celsius"

    class AsNumber(ValueRule):
        def tangent(self, type):
            return f64

    type_rule(Celsius)(AsNumber)
    type_lowering(Celsius)(lambda type: f64)
    scale = lowered_as(lambda x: 2 * x)
    partials(scale)(lambda x, result: (2,))
    text = f"""func.func @f(%x: f64, %i: index) -> f64 {{
      %cells = memref.alloca() : memref<2x!script.celsius>
      %t = "{scale.name}"(%x) : (f64) -> !script.celsius
      memref.store %t, %cells[%i] : memref<2x!script.celsius>
      %j = arith.constant 1 : index
      %u = memref.load %cells[%j] : memref<2x!script.celsius>
      %y = "{scale.name}"(%u) : (!script.celsius) -> f64
      return %y : f64
    }}"""
    f = silad.loads(text, "mlir")["f"]
    assert f(1.0, 1) == 4
    for derivative in (silad.grad(f), silad.jacfwd(f)):
        with pytest.raises(silad.NotDifferentiableError, match="<string>:2:.*shadow"):
            derivative(1.0, 1)


@pytest.mark.parametrize(
    ("lowering", "formula", "message"),
    [
        (None, lambda x, y: (1,), "has no lowering"),
        (lambda op, emit: [], lambda x, y: (1,), r"gives \(\) for results of type \(f64\)"),
        (lambda op, emit: op.operands[0], lambda x, y: (1,), "must give a list"),
        (lambda op, emit: [emit.index(1)], lambda x, y: (1,), r"gives \(index\)"),
        (lambda op, emit: [1 / 0], lambda x, y: (1,), "raised ZeroDivisionError"),
        (lambda op, emit: [emit.value(op.clone())], lambda x, y: (1,), "without end"),
        (lambda op, emit: op.operands, lambda x, y: x, "must be a tuple of 1"),
        (lambda op, emit: op.operands, lambda x: (1,), "raised TypeError"),
        (lambda op, emit: op.operands, lambda x, y: ("1",), "must be an Expr"),
    ],
)
def test_a_faulty_hook_is_reported_at_the_op(lowering, formula, message):
    kind = new_op()
    partials(kind)(formula)
    if lowering:
        op_lowering(kind)(lowering)
    with pytest.raises(silad.CompileError, match=f"^<string>:2:.*{message}"):
        silad.value_and_grad(function_of(kind, ["f64"], "f64"))(1.0)


def test_partials_of_an_op_that_is_not_elementwise_are_refused():
    kind = new_op()
    partials(kind)(lambda x, result: (2 * x,))
    with pytest.raises(silad.NotDifferentiableError, match="^<string>:2:.*each element"):
        silad.grad(function_of(kind, [ROW], "f64"))([1.0])
