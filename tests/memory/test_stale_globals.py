"""No call keeps a mutable global, so a function that would notice is refused."""

import pytest

import silad

M = "memref<4xf64>"
HELPERS = f"""
memref.global "private" @g : {M} = dense<1.0>
memref.global "private" @unchanged : {M} = dense<3.0>
func.func @put(%to: {M}, %i: index, %x: f64) {{ memref.store %x, %to[%i] : {M} return }}
func.func @change(%i: index, %x: f64) {{
  %g = memref.get_global @g : {M}
  func.call @put(%g, %i, %x) : ({M}, index, f64) -> ()
  return
}}
"""
STORE, LOAD = f"memref.store %x, %g[%i] : {M}", f"%r = memref.load %g[%n] : {M}"
FIRST = f"%r = memref.load %g[%c0] : {M}"
SUM = f"""%r = scf.for %j = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {{
  %v = memref.load %g[%j] : {M}
  scf.yield %v : f64
}}"""

FRESH = {
    "unchanged": f"%u = memref.get_global @unchanged : {M} %r = memref.load %u[%n] : {M}",
    "cell": f"memref.store %x, %g[%n] : {M} {LOAD}",
    "callee": f"func.call @change(%n, %x) : (index, f64) -> () {LOAD}",
    "fill": f"linalg.fill ins(%x : f64) outs(%g : {M}) {LOAD}",
    "loop": f"scf.for %i = %c0 to %c4 step %c1 {{ {STORE} }} {LOAD}",
    "affine": f"affine.for %i = 0 to 4 {{ affine.store %x, %g[%i] : {M} }} {LOAD}",
    "prefix": f"scf.for %i = %c0 to %n step %c1 {{ {STORE} }} {SUM}",
    "pieces": f"""memref.store %x, %g[%c0] : {M}
        scf.for %i = %c1 to %c4 step %c1 {{ {STORE} }} {LOAD}""",
    "both": f"""scf.if %yes {{ memref.store %x, %g[%c0] : {M} }}
        else {{ memref.store %x, %g[%c0] : {M} }} {FIRST}""",
}
STALE = {
    "read": LOAD,
    "counter": f"{LOAD} memref.store %x, %g[%n] : {M}",
    "other": f"memref.store %x, %g[%c1] : {M} {FIRST}",
    "sometimes": f"scf.if %yes {{ memref.store %x, %g[%c0] : {M} }} {FIRST}",
    "gaps": f"scf.for %i = %c0 to %c4 step %c4 {{ {STORE} }} {LOAD}",
    "short": f"scf.for %i = %c0 to %n step %c1 {{ {STORE} }} {LOAD}",
    "view": f"""%v = memref.subview %g[0] [2] [1] : {M} to memref<2xf64, strided<[1]>>
        %r = memref.load %v[%c0] : memref<2xf64, strided<[1]>>""",
}


def function(statements: str):
    text = f"""{HELPERS} func.func @f(%x: f64, %n: index, %yes: i1) -> f64 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %g = memref.get_global @g : {M}
      {statements}
      return %r : f64
    }}"""
    return silad.loads(text, "mlir")["f"]


@pytest.mark.parametrize("name", FRESH)
def test_constant_and_scratch_globals(name):
    assert function(FRESH[name])(3.0, 2, True) == 3.0


@pytest.mark.parametrize("name", STALE)
def test_a_function_that_depends_on_earlier_calls_is_refused(name):
    with pytest.raises(silad.CompileError, match=r":\d+:\d+: error: the global 'g'"):
        function(STALE[name])(3.0, 2, True)
