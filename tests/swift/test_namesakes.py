"""Types that SIL does not declare, or prints under one name. See also `programs/local_types`."""

from pathlib import Path

import pytest

import silad
from sil_dialect.text.module_printer import print_sil
from sil_dialect.text.reader import read_sil
from silad.frontends.table import source_of_files
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

PRELUDE = """import _Differentiation
enum Outer {}
protocol Gain { func gain() -> Double }
func use<T: Gain>(_ source: T) -> Double { source.gain() }
"""


@pytest.fixture
def two_files(tmp_path):
    """The text twice, with a name and a factor of its own in each file."""

    def load(text):
        paths = [tmp_path / "first.swift", tmp_path / "second.swift"]
        for path, prelude, factor in zip(paths, (PRELUDE, ""), "25"):
            path.write_text(prelude + text.replace("NAME", path.stem).replace("FACTOR", factor))
        return silad.load(paths)

    return load


@pytest.mark.parametrize(
    "body",
    [
        "struct S: Differentiable { var a: Double; @noDerivative var b: Double }\n"
        "var s = S(a: x, b: 1); s.b = x",
        "struct S: Differentiable { var a: Double; let b: Double }\nlet s = S(a: x, b: x)",
        "class S: Differentiable { var a = 0.0; @noDerivative var b = 0.0 }\n"
        "let s = S(); s.a = x; s.b = x",
    ],
)
def test_a_local_type_keeps_its_no_derivative_properties(body):
    text = f"{PRELUDE}public func f(_ x: Double) -> Double {{ {body}\nreturn s.a * s.b }}"
    assert silad.value_and_grad(silad.loads(text, "swift")["f"])(3.0) == (9, 3)


def test_private_types_of_two_files_are_told_apart(two_files):
    module = two_files("""
      private struct S<T>: Gain { var a: Double; func gain() -> Double { FACTOR * a } }
      private enum Mode { case onFACTOR, off }
      private enum Constants { static let scale = FACTOR.0 }
      public func NAME(_ x: Double) -> Double {
        switch x > 0 ? Mode.onFACTOR : .off {
        case .onFACTOR: use(S<Int>(a: x)) * Constants.scale
        case .off: 0
        }
      }
    """)
    assert [silad.grad(module[name])(3.0) for name in ("first", "second")] == [4, 25]


@pytest.mark.parametrize(
    ("declarations", "result"),
    [
        ("private struct S { var nFACTOR = FACTOR.0 }; struct NAME_ { fileprivate var s = S() }",
         "x * NAME_().s.nFACTOR"),
        ("private class S { var gain: Double { FACTOR } }; private class NAME_: S {}",
         "x * NAME_().gain"),
        ("private protocol S { var k: Double { get } }\n"
         "extension Double: S { fileprivate var k: Double { FACTOR * self } }", "(x as S).k"),
    ],
)  # fmt: skip
def test_private_types_that_other_declarations_name(two_files, declarations, result):
    module = two_files(f"{declarations}\npublic func NAME(_ x: Double) -> Double {{ {result} }}")
    assert [module[name](3.0) for name in ("first", "second")] == [6, 15]


def test_private_types_that_are_nested_in_one_type_are_refused(two_files):
    module = two_files("""
      extension Outer { fileprivate struct S: Gain { func gain() -> Double { FACTOR } } }
      public func NAME(_ x: Double) -> Double { x * use(Outer.S()) }
    """)
    with pytest.raises(silad.CompileError, match=r"swift:\d+:\d+: .*named 'Outer\.S'; rename"):
        module["second"](3.0)


@pytest.mark.parametrize("other", ["use(make(x))", "use(hold(x).s)", "do { LOCAL; use(S(a: x)) }"])
def test_only_a_function_that_uses_two_types_of_one_name_is_refused(other):
    text = f"""{PRELUDE}
      LOCAL
      struct Holder {{ var s: S }}
      func make(_ x: Double) -> S {{ S(a: x) }}
      func hold(_ x: Double) -> Holder {{ Holder(s: make(x)) }}
      public func one(_ x: Double) -> Double {{ use(make(x)) }}
      public func both(_ x: Double) -> Double {{ LOCAL; {other}; return use(S(a: x)) }}
    """.replace("LOCAL", "struct S: Gain { var a: Double; func gain() -> Double { 2 * a } }")
    module = silad.loads(text, "swift")
    assert module["one"](3.0) == 6
    with pytest.raises(silad.CompileError, match=r"swift:11:\d+: .*named 'S'; rename one"):
        module["both"](3.0)


TWO_SCOPES = """public func f(_ x: Double) -> Double {
  var sum = 0.0, held: Any = 0
  do { struct S { var a, b: Double }; sum += [S(a: x, b: 1)][0].a; held = S(a: 0, b: 0) }
  do { struct S { var FIELDS: Double }; var s = S(INITIAL); s.a = x * x; sum += s.a; TEST }
  return sum
}"""


def two_scopes(fields, test=""):
    initial = ", ".join(f"{name}: 1" for name in fields)
    text = TWO_SCOPES.replace("FIELDS", ", ".join(fields)).replace("INITIAL", initial)
    return silad.loads(text.replace("TEST", test), "swift")["f"]


def test_structs_of_one_name_and_layout_may_share_a_function():
    assert silad.value_and_grad(two_scopes("ab"))(3.0) == (12, 7)


@pytest.mark.parametrize(("fields", "test"), [("ba", ""), ("ab", "if held is S { sum = 0 }")])
def test_structs_whose_difference_could_show_may_not_share_a_function(fields, test):
    with pytest.raises(silad.CompileError, match="named 'S'; rename one"):
        two_scopes(fields, test)(3.0)


SHADOWS = """
struct ClosedRange<Bound> { var upperBound, lowerBound: Bound }
struct Holder { var range: Swift.ClosedRange<Double> }
struct Element: Gain { var a: Double; func gain() -> Double { a } }
struct Twice: Gain { var a: Double; func gain() -> Double { 2 * a } }
func element(_ x: Double) -> Element { Element(a: x) }
extension Array where Element: Gain { func total(_ x: Double) -> Double { use(element(x)) } }
struct Box<T: Gain> { var t: T; func sum<T: Gain>(_ u: T) -> Double { use(t) + use(u) } }
struct Pair { var a, b: Double }
typealias OuterPair = Pair
struct Nest { struct Pair { var b, a: Double }; var pair: OuterPair }

public func standard(_ x: Double) -> Double { (1...x).upperBound }
public func own(_ x: Double) -> Double { ClosedRange(upperBound: x, lowerBound: 1).upperBound }
public func nested(_ x: Double) -> Double { Nest(pair: Pair(a: x, b: 1)).pair.a }
public func both(_ x: Double) -> Double {
  (1...x).upperBound + ClosedRange(upperBound: x, lowerBound: 1).upperBound
}
public func held(_ x: Double) -> Double { Holder(range: 1...x).range.upperBound }
public func parameter(_ x: Double) -> Double { [Twice(a: x)].total(x) }
public func parameters(_ x: Double) -> Double { Box(t: Twice(a: x)).sum(Element(a: x)) }
"""


def test_a_name_may_shadow_a_standard_or_outer_type():
    module = silad.loads(PRELUDE + SHADOWS, "swift")
    for name in ("standard", "own", "nested"):
        assert silad.value_and_grad(module[name])(3.0) == (3, 1)
    refused = {
        "both": "ClosedRange",
        "held": "ClosedRange",
        "parameter": "Element",
        "parameters": "T",
    }
    for name, type in refused.items():
        with pytest.raises(silad.CompileError, match=f"named '{type}'; rename one"):
            module[name](3.0)


def test_a_type_that_cannot_be_recovered_is_reported_in_the_swift_source():
    text = """public func f(_ x: Double) -> Double {
      enum E { case some(Any), none }
      if case .some(let value) = E.some(x) { return value as! Double }
      return 0
    }"""
    with pytest.raises(silad.CompileError, match=r"^<string>.swift:3:\d+: .*E is not known"):
        silad.loads(text, "swift")["f"](3.0)


def test_recovered_declarations_are_printed_and_read_back():
    source = source_of_files([Path(__file__).with_name("programs") / "local_types.swift"])
    printed = print_sil(read_sil(source.text))
    again = read_sil(printed, lazy=False)
    again.verify()
    assert print_sil(again) == printed
    assert silad.loads(printed, "sil")["withoutFields"](1.0, 10.0) == 2 + 10 * 3 * 5
