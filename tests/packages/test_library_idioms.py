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


def test_a_constant_does_not_depend_on_conformances_that_it_never_calls(module):
    assert silad.value_and_grad(module["constant"])(2.0) == (6, 3)
