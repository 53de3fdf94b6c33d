"""Modules that register different derivatives for one function."""

import json

import pytest

import silad

ORIGINALS = """
    public func same(_ x: Double, _ y: Double) -> Double { x * y }
    public func overlapping(_ x: Double, _ y: Double) -> Double { x * y }
    public func apart(_ x: Double, _ y: Double) -> Double { x * y }
    """
CALLERS = """
    import _Differentiation
    import Base
    import Left
    func outer(_ x: Double) -> Double { same(x, 2) }
    func inner(_ x: Double) -> Double { gradient(at: x) { same($0, 2) } }
    func partly(_ x: Double) -> Double { overlapping(x, 2) }
    func constant(_ x: Double) -> Double { x * same(3, 2) }
    func first(_ x: Double) -> Double { apart(x, 2) }
    func second(_ y: Double) -> Double { apart(2, y) }
    """


def derivative(original, wrt, slopes):
    type = "(Double, Double)" if "," in wrt else "Double"
    return (
        f"@derivative(of: {original}, wrt: {wrt}) public func {original}Slope(_ x: Double, "
        f"_ y: Double) -> (value: Double, pullback: (Double) -> {type}) "
        f"{{ (x * y, {{ v in {slopes} }}) }}\n"
    )


@pytest.fixture(scope="module")
def description(write, tmp_path_factory):
    imports = "import _Differentiation\nimport Base\n"
    left = [("same", "x", "3 * v"), ("overlapping", "x", "3 * v"), ("apart", "x", "3 * v")]
    right = [("same", "x", "5 * v"), ("overlapping", "(x, y)", "(v, v)"), ("apart", "y", "5 * v")]
    files = {
        "Base.swift": ORIGINALS,
        "Left.swift": imports + "".join(derivative(*each) for each in left),
        "Right.swift": imports + "".join(derivative(*each) for each in right),
        "App.swift": CALLERS,
    }
    needs = {"Base": [], "Left": ["Base"], "Right": ["Base"], "App": ["Base", "Left", "Right"]}
    modules = [{"name": n, "sources": [f"{n}.swift"], "dependencies": d} for n, d in needs.items()]
    files["all.swiftmodules"] = json.dumps({"modules": modules})
    return write(tmp_path_factory.mktemp("rivals"), files) / "all.swiftmodules"


@pytest.fixture(scope="module")
def module(description):
    return silad.load(description)


def naming_both(name, line):
    left, right = (rf"'{m}\.{name}Slope\(_:_:\)' at \S*{m}.swift:{line}" for m in ("Left", "Right"))
    return rf"\.swift:\d+:.*both {left} and {right}"


def test_a_derivative_that_reaches_the_function_is_refused(module):
    assert module["outer"](3.0) == 6
    for refused in (
        lambda: silad.grad(module["outer"])(3.0),
        lambda: silad.jvp(module["outer"], (3.0,), (1.0,)),
        lambda: silad.grad(module["same"])(3.0, 2.0),
        lambda: module["inner"](3.0),
    ):
        with pytest.raises(silad.NotDifferentiableError, match=naming_both("same", 3)):
            refused()


def test_one_parameter_in_common_is_enough(module):
    with pytest.raises(silad.NotDifferentiableError, match=naming_both("overlapping", 4)):
        silad.grad(module["partly"])(3.0)


@pytest.mark.parametrize(("name", "slope"), [("constant", 6), ("first", 3), ("second", 5)])
def test_other_derivatives_are_unaffected(module, name, slope):
    assert silad.grad(module[name])(3.0) == slope


def test_the_early_order_refuses_too(description):
    module = silad.load(description, order="early")
    assert module["outer"](3.0) == 6
    with pytest.raises(silad.NotDifferentiableError, match=naming_both("same", 3)):
        module["inner"](3.0)
