"""Ways of writing that published packages have."""

import pytest

import silad

SOURCE = """
struct Columns<T> {
  var a: T, b: T
  subscript(i: Int) -> T {
    switch i {
    case 0: a
    case 1: b
    default: fatalError("No such column")
    }
  }
}
func column(_ x: Double) -> Double { Columns(a: x, b: x * x)[1] }

var visits = 0
struct Mesh: Equatable {
  enum Kind { case open, closed }
  static func == (a: Mesh, b: Mesh) -> Bool { visits += 1; return true }
}
func gain() -> Double { Mesh.Kind.open != .closed && [1.0] != [] ? 3 : 4 }
let factor = gain()
func constant(_ x: Double) -> Double { x * factor }
"""


@pytest.fixture(scope="module")
def module(write):
    return silad.loads(SOURCE, "swift")


def test_a_generic_switch_expression_with_a_case_that_fails(module):
    assert silad.value_and_grad(module["column"])(3.0) == (9, 6)


KEY_PATHS = r"""
struct Layer { var w: Double, b: [Double] }
let stored = \Layer.w
func f(_ x: Double) -> Double {
  var layer = Layer(w: x, b: [5 * x])
  layer[keyPath: \.w] *= x
  let paths = [\Layer.w, \Layer.b[0]]
  return paths.map { layer[keyPath: $0] }.reduce(layer[keyPath: stored], +) + [layer].map(\.w)[0]
}
"""


@pytest.mark.usefixtures("write")
def test_key_paths_in_swift_6():
    module = silad.loads(KEY_PATHS, "swift", swiftc_args=["-swift-version", "6"])
    assert silad.value_and_grad(module["f"])(3.0) == (3 * 9 + 15, 3 * 6 + 5)


def test_a_constant_does_not_depend_on_conformances_that_it_never_calls(module):
    assert silad.value_and_grad(module["constant"])(2.0) == (6, 3)
