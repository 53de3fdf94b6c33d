"""Bytes with several views have a right derivative or none."""

import pytest

import silad

BYTES = "%bytes = memref.alloca() : memref<32xi8>"
ONE, TWO, HALVES = "memref<1xf64>", "memref<2xf64>", "memref<2xf32>"


def view(name, shift, type):
    return f"{name} = memref.view %bytes[{shift}][] : memref<32xi8> to {type}"


WRITE = f"{BYTES} {view('%a', '%c0', TWO)} memref.store %x, %a[%c0] : {TWO}"
NARROW = view("%b", "%shift", HALVES)
WIDEN = "%r = arith.extf %h : f32 to f64"
READ = f"%h = memref.load %b[%c1] : {HALVES}\n {WIDEN}"
HELPERS = f"""func.func @second(%b: {HALVES}) -> f32 attributes {{no_inline}} {{
  %c1 = arith.constant 1 : index
  %h = memref.load %b[%c1] : {HALVES}
  return %h : f32
}}"""
PART = "memref<1xf32, strided<[1], offset: 1>>"

PUNNED = {
    "at a shift of the run": (f"{WRITE} {NARROW} {READ}", 0),
    "through a subview": (
        f"""{WRITE} {NARROW}
        %part = memref.subview %b[1] [1] [1] : {HALVES} to {PART}
        %h = memref.load %part[%c0] : {PART} {WIDEN}""",
        0,
    ),
    "in a callee": (f"{WRITE} {NARROW} %h = func.call @second(%b) : ({HALVES}) -> f32 {WIDEN}", 0),
    "through a block": (
        f"""{WRITE} {view("%c", "%c0", HALVES)} {view("%d", "%shift", HALVES)}
        %first = arith.cmpi eq, %shift, %c0 : index
        cf.cond_br %first, ^next(%c : {HALVES}), ^next(%d : {HALVES})
        ^next(%b: {HALVES}): {READ}""",
        0,
    ),
    "as the same type": (
        f"{WRITE} {view('%b', '%shift', ONE)} %r = memref.load %b[%c0] : {ONE}",
        4,
    ),
    "copied as integers": (
        f"""{WRITE} {view("%words", "%c0", "memref<2xi64>")}
        %bits = memref.load %words[%c0] : memref<2xi64>
        memref.store %bits, %words[%c1] : memref<2xi64>
        %r = memref.load %a[%c1] : {TWO}""",
        0,
    ),
    "overwritten by a byte": (
        f"""{WRITE} %none = arith.constant 0 : i8
        memref.store %none, %bytes[%shift] : memref<32xi8>
        %r = memref.load %a[%c0] : {TWO}""",
        7,
    ),
    "in the next iteration": (
        f"""{BYTES} {view("%a", "%c0", TWO)} {view("%b", "%c0", HALVES)}
        %h0 = arith.constant 0.0 : f32
        %h = scf.for %i = %c0 to %shift step %c1 iter_args(%last = %h0) -> f32 {{
          %y = memref.load %b[%c1] : {HALVES}
          memref.store %x, %a[%c0] : {TWO}
          scf.yield %y : f32
        }} {WIDEN}""",
        2,
    ),
}


@pytest.mark.parametrize("way", PUNNED)
def test_a_number_read_as_something_else_has_no_derivative(function, way):
    body, shift = PUNNED[way]
    f = function("%x: f64, %shift: index", body, HELPERS)
    with pytest.raises(silad.SiladError, match=r":\d+:\d+: .* read as another type"):
        silad.grad(f)(3.0, shift)
    with pytest.raises(silad.SiladError, match="read as another type"):
        silad.jvp(f, (3.0, shift), (1.0, None))


SQUARE = f"%y = memref.load %a[%c0] : {TWO}\n %yy = arith.mulf %y, %y : f64"
SHORTEN = "%short = arith.truncf %yy : f64 to f32"
SOUND = {
    "apart at run time": (
        f"{WRITE} {NARROW} {SQUARE} {SHORTEN} memref.store %short, %b[%c1] : {HALVES} {READ}",
        16,
    ),
    "in step at run time": (
        f"""{WRITE} {SQUARE} memref.store %yy, %a[%c1] : {TWO}
        {view("%b", "%shift", ONE)} %r = memref.load %b[%c0] : {ONE}""",
        8,
    ),
    "filled anew": (
        f"""{WRITE} {NARROW} {SQUARE} {SHORTEN}
        scf.for %i = %c0 to %c2 step %c1 {{ memref.store %short, %b[%i] : {HALVES} }} {READ}""",
        0,
    ),
    "cleared as bytes": (
        f"""{BYTES} %none = arith.constant 0 : i8
        linalg.fill ins(%none : i8) outs(%bytes : memref<32xi8>)
        {view("%a", "%shift", TWO)}
        %old = memref.load %a[%c0] : {TWO}
        %new = arith.addf %old, %x : f64
        memref.store %new, %a[%c0] : {TWO}
        {SQUARE} %r = arith.addf %yy, %zero : f64""",
        8,
    ),
}


@pytest.mark.parametrize("way", SOUND)
def test_bytes_that_are_shared_out_or_reused_have_one(function, way):
    body, shift = SOUND[way]
    assert silad.value_and_grad(function("%x: f64, %shift: index", body))(3.0, shift) == (9, 6)
