"""What MLIR leaves undefined about the life of a buffer traps, or has a meaning."""

import numpy as np
import pytest

import silad

NEW = "%b = memref.alloc(%c2) : !m\n memref.store %x, %b[%c0] : !m"
REUSE = """%other = memref.alloc(%c2) : !m
  memref.store %zero, %other[%c0] : !m
  func.call @look(%other) : (!m) -> ()"""
LOAD = "%r = memref.load %b[%c0] : !m\n memref.dealloc %other : !m"
HELPERS = """
memref.global "private" constant @table : memref<2xf64> = dense<5.0>
func.func @look(%m: !m) attributes {no_inline} {
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7.0 : f64
  memref.store %seven, %m[%c1] : !m
  return
}
func.func @free(%m: !m) attributes {no_inline} { memref.dealloc %m : !m  return }
func.func @local(%x: f64) -> !m attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %a = memref.alloca() : memref<2xf64>
  memref.store %x, %a[%c0] : memref<2xf64>
  %m = memref.cast %a : memref<2xf64> to !m
  return %m : !m
}"""

FREED_IF_ASKED = {
    "in a branch": f"{NEW} scf.if %yes {{ memref.dealloc %b : !m }} {REUSE} {LOAD}",
    "under another name": f"""{NEW}
      %spare = memref.alloc(%c2) : !m
      %either = arith.select %yes, %b, %spare : !m
      memref.dealloc %either : !m {REUSE} {LOAD}""",
    "in an earlier iteration": f"""{NEW}
      %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%last = %zero) -> f64 {{
        %y = memref.load %b[%c0] : !m
        scf.if %yes {{ memref.dealloc %b : !m }}
        scf.yield %y : f64
      }}""",
    "in an earlier block": f"""{NEW}
      cf.cond_br %yes, ^free, ^read
      ^free: memref.dealloc %b : !m
      cf.br ^read
      ^read: {REUSE} {LOAD}""",
}


@pytest.fixture(autouse=True)
def _leaks_are_allowed(monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "0")


@pytest.mark.parametrize("way", FREED_IF_ASKED)
def test_a_use_after_dealloc_traps(function, way):
    both = silad.value_and_grad(function("%x: f64, %yes: i1", FREED_IF_ASKED[way], HELPERS))
    assert both(3.0, False) == (3, 1)
    with pytest.raises(silad.TrapError, match=r":\d+:\d+: .* used after it is deallocated"):
        both(3.0, True)


KEPT = {
    "freed by a callee": f"{NEW} func.call @free(%b) : (!m) -> () {REUSE} {LOAD}",
    "found in memory": f"""{NEW}
      %box = memref.alloca(%c1) : memref<?x!m>
      memref.store %b, %box[%c0] : memref<?x!m>
      memref.dealloc %b : !m {REUSE}
      %found = memref.load %box[%c0] : memref<?x!m>
      %r = memref.load %found[%c0] : !m""",
    "a returned alloca": """%b = func.call @local(%x) : (f64) -> !m
      %other = func.call @local(%zero) : (f64) -> !m
      %r = memref.load %b[%c0] : !m""",
    "a written constant": """%g = memref.get_global @table : memref<2xf64>
      memref.store %x, %g[%c0] : memref<2xf64>
      %b = memref.cast %g : memref<2xf64> to !m
      func.call @look(%b) : (!m) -> ()
      %r = memref.load %b[%c0] : !m""",
    "a freed alloca": """%b = memref.alloca(%c2) : !m
      memref.store %x, %b[%c0] : !m
      func.call @look(%b) : (!m) -> ()
      %r = memref.load %b[%c0] : !m
      memref.dealloc %b : !m""",
}


@pytest.mark.parametrize("way", KEPT)
def test_a_buffer_keeps_its_contents(function, way):
    f = function("%x: f64", KEPT[way], HELPERS)
    assert f(3.0) == 3
    assert silad.value_and_grad(f)(3.0) == (3, 1)


def test_freeing_an_argument_leaves_it_to_its_owner(function):
    body = """%x = memref.load %m[%c1] : !m
      memref.dealloc %m : !m
      %r = arith.mulf %x, %x : f64"""
    f, m = function("%m: !m", body), np.array([2.0, 3.0])
    assert (f(m), silad.grad(f)(m).tolist(), m.tolist()) == (9, [0, 6], [2, 3])


DIRTY = """%dirt = memref.alloc(%n) : !m
  linalg.fill ins(%x : f64) outs(%dirt : !m)
  func.call @look(%dirt) : (!m) -> ()
  memref.dealloc %dirt : !m"""
UNWRITTEN = {
    "buffer": "%b = memref.alloc(%n) : !m\n %y = memref.load %b[%c2] : !m",
    "tensor": "%t = tensor.empty(%n) : tensor<?xf64>\n %y = tensor.extract %t[%c2] : tensor<?xf64>",
}


@pytest.mark.parametrize("kind", UNWRITTEN)
def test_new_memory_holds_zeros(function, kind):
    body = f"{DIRTY} {UNWRITTEN[kind]}\n %r = math.fma %x, %y, %x : f64"
    f = function("%x: f64, %n: index", body, HELPERS)
    assert f(3.0, 4) == 3
    assert silad.value_and_grad(f)(3.0, 4) == (3, 1)


def test_a_buffer_that_was_never_stored_cannot_be_read(function):
    body = """%box = memref.alloca(%c2) : memref<?xmemref<2xf64>>
      %b = memref.load %box[%i] : memref<?xmemref<2xf64>>
      %r = memref.load %b[%c0] : memref<2xf64>"""
    with pytest.raises(silad.TrapError, match="never allocated"):
        function("%i: index", body)(1)


def test_a_buffer_that_a_loop_replaces_is_still_freed(function):
    body = f"""{NEW}
      %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %b) -> !m {{
        %new = memref.alloc(%c2) : !m
        %y = memref.load %old[%c0] : !m
        %z = arith.addf %y, %x : f64
        memref.dealloc %old : !m
        memref.store %z, %new[%c0] : !m
        scf.yield %new : !m
      }}
      %r = memref.load %last[%c0] : !m
      memref.dealloc %last : !m"""
    f = function("%x: f64", body)
    assert silad.value_and_grad(f)(3.0) == (12, 4)
    assert f.ir("simplified").count("memref.dealloc") == 2
