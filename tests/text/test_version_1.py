import pytest

import silad

ANNOTATED = """
  func.func @f(%x: f64 {lab.unit = "m"}) -> f64 attributes {lab.author = "x"} {
    %y = arith.mulf %x, %x {NAME = 3 : i64} : f64
    func.return %y : f64
  }
}
"""


def slope(header, name):
    return silad.grad(silad.loads(header + ANNOTATED.replace("NAME", name), "mlir")["f"])(3.0)


def test_stored_ir_keeps_the_attributes_of_other_dialects():
    assert slope("builtin.module {", "lab.tag") == 6


def test_a_module_vouches_for_its_attributes():
    header = 'module attributes {ad.ignored_attributes = ["lab.unit", "lab.author", "tag"]} {'
    assert slope(header, "tag") == 6


@pytest.mark.parametrize(
    ("header", "name"),
    [("module {", "lab.tag"), ("builtin.module {", "rounding"), ("builtin.module {", "arith.mode")],
)
def test_any_other_is_refused(header, name):
    with pytest.raises(silad.CompileError, match=r"<string>:\d:\d+: .* is not understood"):
        slope(header, name)
