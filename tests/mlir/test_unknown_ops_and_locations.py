"""Every unknown op is named in one run, and a diagnostic names the line that an op came from."""

import pytest

import silad


def errors_of(text):
    with pytest.raises(silad.CompileError) as caught:
        silad.loads(text, "mlir")
    return [line for line in str(caught.value).splitlines() if ": error: " in line]


def test_every_unknown_op_is_named_in_either_form():
    text = """func.func @f(%x: f64 {llvm.noundef}) -> f64 attributes {jax.note = "%a = no.op"} {
  %a = one.first %x <odd syntax> { two.inner %x } : f64 loc(#here)
  // %b = in.comment %x
  %b:2 = "one.second"(%a) {some.flag, other.flag} : (f64) -> (f64, f64) loc("a.name"("m.py":1:1))
  %c = arith.mulf %b#0, %b#1 : f64
  arith.unheard_of
  return %c : f64
}
#here = loc("model.py":7:3)
"""
    assert errors_of(text) == [
        "<string>:2:8: error: unknown operation one.first (from model.py:7:3)",
        "<string>:2:36: error: unknown operation two.inner (from model.py:7:3)",
        "<string>:4:10: error: unknown operation one.second",
        "<string>:6:3: error: unknown operation arith.unheard_of",
    ]


def test_unknown_ops_are_named_behind_an_unknown_type():
    text = "func.func @f(%x: !torch.int) {\n  %y = torch.aten.neg %x : !torch.int\n  return\n}"
    assert errors_of(text)[1:] == ["<string>:2:8: error: unknown operation torch.aten.neg"]


@pytest.mark.parametrize(
    "location",
    [
        '"modèl.py":12:4',
        r'"mod\C3\A8l.py":12:4 to :20',
        '"modèl.py":12:4 to 13:1',
        "#line",
        '"jit(f)/gather"(#stack)',
        'callsite(unknown at "f"(#line))',
        'fused<"cse">[#line, "a name", unknown, #stack]',
    ],
)
def test_a_trap_names_the_source_line(location):
    text = f"""func.func @f(%x: tensor<2xf64> loc("x"), %i: index loc(#line)) -> f64 {{
  %y = tensor.extract %x[%i] : tensor<2xf64> loc({location})
  return %y : f64 loc("modèl.py":13)
}} loc(unknown)
#line = loc("modèl.py":12:4 to :9)
#caller = loc("<module>"("main.py":3:0))
#stack = loc(callsite(#line at #caller))
"""
    with pytest.raises(silad.TrapError, match=r"^<string>:2:3: .* \(from modèl.py:12:4\)"):
        silad.loads(text, "mlir")["f"]([1.0, 2.0], 2)


def test_an_op_that_is_only_named_has_the_line_of_its_function():
    text = """func.func @f(%x: tensor<2xf64>, %i: index) -> f64 {
  %y = tensor.extract %x[%i] : tensor<2xf64> loc("gather")
  return %y : f64
} loc("jit:"("model.py":5:2))
"""
    with pytest.raises(silad.TrapError, match=r"^<string>:2:3: .* \(from model.py:5:2\)"):
        silad.loads(text, "mlir")["f"]([1.0, 2.0], 2)
