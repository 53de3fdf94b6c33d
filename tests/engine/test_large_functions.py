"""Shapes of code on which a pass, or LLVM, could take more than linear time."""

import math

import pytest

import silad


def load(*lines):
    text = "\n".join(["func.func @f(%v0: f64, %n: index) -> f64 {", *lines, "}"])
    return silad.loads(text, "mlir")["f"]


def slope_of_sines(x, count):
    slope = 1.0
    for _ in range(count):
        x, slope = math.sin(x), slope * math.cos(x)
    return slope


def early_exits(count):
    step = """%c{i} = arith.cmpf ogt, %v{i}, %one : f64
    cf.cond_br %c{i}, ^out(%v{i} : f64), ^b{i}
    ^b{i}:
    %s{i} = math.sin %v{i} : f64
    %v{j} = arith.mulf %s{i}, %one : f64"""
    steps = (step.format(i=i, j=i + 1) for i in range(count))
    end = f"cf.br ^out(%v{count} : f64)\n^out(%r: f64):\nreturn %r : f64"
    return load("%one = arith.constant 1.0 : f64", *steps, end)


def test_many_early_exits():
    assert silad.grad(early_exits(40))(0.5, 0) == pytest.approx(slope_of_sines(0.5, 40))


def test_the_loops_of_a_function_with_very_many_are_compiled_apart():
    loop = """%v{j} = scf.for %i = %c0 to %n step %c1 iter_args(%a = %v{i}) -> f64 {{
      %s = math.sin %a : f64
      scf.yield %s : f64
    }}"""
    constants = (f"%c{i} = arith.constant {i} : index" for i in (0, 1))
    loops = (loop.format(i=i, j=i + 1) for i in range(101))
    gradient = silad.grad(load(*constants, *loops, "return %v101 : f64"))
    assert gradient.ir("optimized").count("func.call @silad.entry_loop") >= 101
    assert gradient(0.5, 3) == pytest.approx(slope_of_sines(0.5, 303))


def test_a_step_so_large_that_rounding_up_could_overflow():
    f = load(
        "%zero = arith.constant 0 : index",
        f"%last = arith.constant {2**63 - 1} : index",
        "%r = scf.for %i = %zero to %last step %n iter_args(%a = %v0) -> f64 {",
        "%s = math.sin %a : f64\nscf.yield %s : f64\n}\nreturn %r : f64",
    )
    assert silad.vjp(f, 0.5, 2**62)[1](1.0)[0] == pytest.approx(slope_of_sines(0.5, 2))


@pytest.mark.parametrize("mark", ["", "{ad.checkpoint}"])
def test_more_trips_than_the_counter_can_count(mark):
    f = load(
        "%low = arith.constant -100 : i8\n%high = arith.constant 100 : i8",
        "%one = arith.constant 1 : i8",
        "%r = scf.for %i = %low to %high step %one iter_args(%a = %v0) -> f64 : i8 {",
        f"%s = math.sin %a : f64\nscf.yield %s : f64\n}} {mark}\nreturn %r : f64",
    )
    assert silad.vjp(f, 0.5, 0)[1](1.0)[0] == pytest.approx(slope_of_sines(0.5, 200))


def test_many_values_that_live_across_many_blocks():
    count = 70
    step = """%v{j} = math.sin %v{i} : f64
    %c{i} = arith.cmpf olt, %v{j}, %floor : f64
    cf.cond_br %c{i}, ^out(%v{j} : f64), ^b{i}
    ^b{i}:"""
    f = load(
        "%floor = arith.constant 0.1 : f64\n%t0 = arith.constant 0.0 : f64",
        *(step.format(i=i, j=i + 1) for i in range(count)),
        *(f"%t{i + 1} = arith.addf %t{i}, %v{i} : f64" for i in range(count)),
        f"cf.br ^out(%t{count} : f64)\n^out(%r: f64):\nreturn %r : f64",
    )
    gradient = silad.grad(f)
    assert gradient(0.5, 0) == pytest.approx(sum(slope_of_sines(0.5, i) for i in range(count)))
    assert gradient(0.1002, 0) == pytest.approx(slope_of_sines(0.1002, 2))
    assert "memref.alloc" in gradient.ir("differentiated")
