"""What `swiftc -emit-sil` prints, against swiftc's binary and closed forms."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc
from tests.swiftc.pipeline import canonical_sil

pytestmark = needs_swiftc

PROGRAMS = Path(__file__).with_name("programs.swift").read_text()
NAMES = re.findall(r"^public func (\w+)", PROGRAMS, re.MULTILINE)
X, Y = 0.9, 0.7
DRIVER = f"""
for f in [{", ".join(NAMES)}] as [(Double, Double) -> Double] {{
  let x = {X}, y = {Y}, h = 1e-6
  print(f(x, y), (f(x + h, y) - f(x - h, y)) / (2 * h), (f(x, y + h) - f(x, y - h)) / (2 * h))
}}
"""


@cache
def module_of(source, level):
    return silad.loads(canonical_sil(source, level), "sil")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oracle")
    (folder / "main.swift").write_text(PROGRAMS + DRIVER)
    subprocess.run(["swiftc", "main.swift", "-o", "oracle"], cwd=folder, check=True)
    lines = subprocess.check_output([folder / "oracle"], text=True).splitlines()
    return {name: list(map(float, line.split())) for name, line in zip(NAMES, lines, strict=True)}


@pytest.mark.parametrize(
    ("name", "level"),
    [(n, level) for n in NAMES for level in ("-Onone", "-O") if (n, level) != ("arrays", "-O")],
)
def test_value_and_both_modes(name, level, expected):
    function, (value, by_x, by_y) = module_of(PROGRAMS, level)[name], expected[name]
    found, gradient = silad.value_and_grad(function, (0, 1))(X, Y)
    assert found == pytest.approx(value, rel=1e-12)
    assert gradient == pytest.approx((by_x, by_y), rel=1e-6)
    assert silad.jvp(function, (X, Y), (2.0, 3.0))[1] == pytest.approx(2 * by_x + 3 * by_y, 1e-6)


def test_raw_storage_is_refused_by_name():
    with pytest.raises(silad.CompileError, match=r":\d+:\d+: .*raw storage of an array"):
        module_of(PROGRAMS, "-O")["arrays"](X, Y)


def test_an_inlined_precondition_keeps_its_message():
    with pytest.raises(silad.TrapError, match="Precondition failed: x is not positive"):
        module_of(PROGRAMS, "-Onone")["ranges"](-X, Y)


SQUARE = "func square(_ x: Double) -> Double { x * x }"
REGISTERED = f"""{SQUARE}
@derivative(of: square) func slope(_ x: Double) -> (value: Double, pullback: (Double) -> Double) {{
  (x * x, {{ 10 * $0 }})
}}"""
PROPERTY = "struct S { @noDerivative var kept = 0.0 }"

# Each is the cube of 3: declarations, body, slope, and the levels that lose what gives that slope.
ALTERED = {
    "stop": ("", "withoutDerivative(at: x * x) * x", 9, ["-O"]),
    "registered": (REGISTERED, "square(x) * x", 39, ["-O"]),
    "transparent": (f"@_transparent {REGISTERED}", "square(x) * x", 39, ["-Onone", "-O"]),
    "function": (f"@noDerivative {SQUARE}", "square(x) * x", 9, ["-O"]),
    "property": (PROPERTY, "var s = S(); s.kept = x * x; return s.kept * x", 9, ["-Onone", "-O"]),
}


def cube(declarations, body, attribute=""):
    function = f"{attribute} public func cube(_ x: Double) -> Double {{ {body} }}"
    return f"import _Differentiation\n{declarations}\n{function}\n"


@pytest.mark.parametrize("level", ["-Onone", "-O"])
@pytest.mark.parametrize("kind", ALTERED)
def test_a_derivative_that_swiftc_may_have_erased_is_refused(kind, level):
    declarations, body, slope, losing = ALTERED[kind]
    function = module_of(cube(declarations, body), level)["cube"]
    if level in losing:
        assert function(3.0) == 27
        with pytest.raises(silad.NotDifferentiableError, match=r":\d+:\d+: .*swiftc may have"):
            silad.grad(function)(3.0)
    else:
        assert silad.value_and_grad(function)(3.0) == (27, slope)


@pytest.mark.parametrize(
    ("kind", "level"), [("stop", "-O"), ("registered", "-O"), ("transparent", "-Onone")]
)
def test_swiftcs_own_derivative_stands_in_for_such_a_body(kind, level):
    declarations, body, slope, _ = ALTERED[kind]
    function = module_of(cube(declarations, body, "@differentiable(reverse)"), level)["cube"]
    assert silad.value_and_grad(function)(3.0) == (27, slope)
    assert silad.jvp(function, (3.0,), (2.0,)) == (27, 2 * slope)


def beside_its_source(folder, source, level="-O"):
    (folder / "é m.swift").write_text(source)
    command = ["swiftc", "-emit-sil", level, "-parse-as-library", "-module-name", "main"]
    subprocess.run([*command, "é m.swift", "-o", "m.sil"], cwd=folder, check=True)
    return silad.load(folder / "m.sil")


def test_an_unused_import_is_no_sign_of_a_stop_if_the_source_has_none(tmp_path):
    function = beside_its_source(tmp_path, cube("", "x * x * x"))["cube"]
    assert silad.grad(function)(3.0) == 27


def test_a_stop_that_only_the_source_shows_is_refused(tmp_path):
    source = cube(f"@differentiable(reverse) {SQUARE}", "withoutDerivative(at: x * x) * x")
    with pytest.raises(silad.NotDifferentiableError, match="which é m.swift calls"):
        silad.grad(beside_its_source(tmp_path, source)["cube"])(3.0)


@pytest.mark.parametrize(
    "declaration",
    [
        "private var count = 0.0\nfunc next() -> Double { count += 1; return count }",
        "private let drawn = drand48()\nfunc next() -> Double { drawn }",
        "class C { var n = 0.0 }\nlet c = C()\nfunc next() -> Double { c.n += 1; return c.n }",
    ],
)
def test_an_optimized_function_does_not_read_what_an_earlier_call_left(declaration):
    source = f"import Glibc\n{declaration}\npublic func f(_ x: Double) -> Double {{ x * next() }}"
    with pytest.raises(silad.CompileError, match="no call keeps|an earlier call"):
        module_of(source, "-O")["f"](1.0)


def test_a_registered_derivative_of_c_is_used_and_one_of_a_specialized_function_is_refused():
    of_erf = """import Glibc
    @derivative(of: erf) @usableFromInline
    func slope(_ x: Double) -> (value: Double, pullback: (Double) -> Double) {
      (erf(x), { 10 * $0 })
    }"""
    assert silad.grad(module_of(cube(of_erf, "erf(x)"), "-Onone")["cube"])(3.0) == 10
    of_append = """extension Array where Element: Differentiable {
      @derivative(of: append) @usableFromInline mutating func slope(_ x: Element)
        -> (value: (), pullback: (inout TangentVector) -> Element.TangentVector)
      { (append(x), { _ = $0.base.removeLast(); return .zero }) }
    }"""
    source = cube(of_append, "var a = [x]; a.append(x); return a[1]")
    with pytest.raises(silad.NotDifferentiableError, match=r"may have inlined 'Array\.append"):
        silad.grad(module_of(source, "-Onone")["cube"])(3.0)


def test_swiftcs_derivative_is_not_taken_where_it_is_wrong():
    tank = "final class Tank: Differentiable { var level: Double; init(_ x: Double) { level = x } }"
    body = "let tank = Tank(x); tank.level *= x; return tank.level * x"
    function = module_of(cube(tank, body, "@differentiable(reverse)"), "-O")["cube"]
    assert silad.value_and_grad(function)(3.0) == (27, 27)
    method = """struct S: Differentiable {
      var sum = 0.0
      mutating func add(_ a: Double, _ b: Double) { sum += a + 2 * b }
      @derivative(of: add) mutating func slope(_ a: Double, _ b: Double)
        -> (value: (), pullback: (inout TangentVector) -> (Double, Double))
      { (add(a, b), { ($0.sum, 2 * $0.sum) }) }
    }"""
    source = cube(method, "var s = S(); s.add(x, x * x); return s.sum", "@differentiable(reverse)")
    assert silad.grad(module_of(source, "-Onone")["cube"])(3.0) == 13
    with pytest.raises(silad.NotDifferentiableError, match="swiftc may have inlined"):
        silad.grad(module_of(source, "-O")["cube"])(3.0)


def test_a_copy_of_the_librarys_witness_table_does_not_hide_the_model():
    source = """func root<T: FloatingPoint>(_ x: T) -> T { (x * T(exactly: 4)!).squareRoot() }
    public func f(_ x: Double) -> Double { root(x) + x.squareRoot() }"""
    assert silad.value_and_grad(module_of(source, "-Onone")["f"])(4.0) == (6, 0.75)


def test_swiftcs_derivative_of_such_a_body_is_not_differentiated_again():
    declarations, body, _, _ = ALTERED["registered"]
    function = module_of(cube(declarations, body, "@differentiable(reverse)"), "-O")["cube"]
    with pytest.raises(silad.NotDifferentiableError, match="swiftc may have inlined"):
        silad.grad(silad.grad(function))(3.0)


def test_the_early_order_refuses_a_bypassed_property_too():
    declarations, body, _, _ = ALTERED["property"]
    module = silad.loads(canonical_sil(cube(declarations, body), "-Onone"), "sil", order="early")
    with pytest.raises(silad.NotDifferentiableError, match="bypassed the @noDerivative property"):
        silad.grad(module["cube"])(3.0)
