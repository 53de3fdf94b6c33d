"""`arith`: each op on each kind of scalar, and on vectors and tensors."""

import math
from functools import partial

import numpy as np
from xdsl.dialects import arith

from tests.differential.mlir_ops.probe import Oracle, Probe
from tests.differential.mlir_ops.values import Type, arrays, lanewise, signed, unsigned, width

INTEGERS = ("i1", "i24", "i64", "index", "vector<3xi8>", "tensor<2?xi32>")
FLOATS = ("f32", "f64", "vector<3xf32>", "vector<2x2xf64>", "tensor<2?xf64>")


def like(type, element):
    """The type with another element."""
    old = Type.parse(type).element
    return element.join(type.rsplit(old, 1))


def bits(type):
    return width(Type.parse(type).element)


def defined(name, type):
    """Where the result is neither poison nor undefined."""
    least = -(1 << bits(type) - 1)
    if name.startswith("sh"):
        return lambda a, b: unsigned(b, bits(type)) < bits(type)
    if "div" in name or "rem" in name:
        return lambda a, b: b != 0 and (name.endswith("ui") or (a, b) != (least, -1))
    return lambda a, b: True


_OVERFLOWS = "MLIR 19's expansion overflows near the least integer"
DIVISIONS = {
    "ceildivsi": Oracle(_OVERFLOWS, lambda a, b: -(-a.astype(object) // b.astype(object))),
    "floordivsi": Oracle(_OVERFLOWS, lambda a, b: a // b),
}


def _integer_arithmetic():
    names = "addi subi muli andi ori xori shli shrsi shrui minsi maxsi minui maxui"
    divisions = "divsi divui remsi remui floordivsi ceildivsi ceildivui"
    for name in f"{names} {divisions}".split():
        for type in INTEGERS:
            yield Probe(
                f"{type} {type} -> {type}",
                f"%r = arith.{name} %a, %b : $a",
                lanewise(defined(name, type)),
                instead=DIVISIONS.get(name),
            )
    for name in divisions.split():
        for divisor in (1, 4, -1, -7):
            yield Probe(
                "i32 -> i32",
                f"%k = arith.constant {divisor} : i32\n%r = arith.{name} %a, %k : i32",
                lanewise(lambda a: abs(a) < 2**30),
            )
    exact = {"addi": int.__add__, "subi": int.__sub__, "muli": int.__mul__, "shli": int.__lshift__}
    for name, function in exact.items():
        for flag, read in (("nsw", signed), ("nuw", unsigned)):

            def fits(a, b, name=name, function=function, read=read):
                if not defined(name, "i8")(a, b):
                    return False
                result = function(read(a, 8), read(b, 8))
                return read(result, 8) == result

            body = f"%r = arith.{name} %a, %b overflow<{flag}> : i8"
            yield Probe("i8 i8 -> i8", body, lanewise(fits))
    for type in ("i1", "i8", "i24", "i64", "vector<3xi32>", "tensor<2xi8>"):
        for name in ("mulsi_extended", "mului_extended"):
            body = f"%r, %s = arith.{name} %a, %b : $a"
            yield Probe(f"{type} {type} -> {type} {type}", body, lanewise())
        body = "%r, %s = arith.addui_extended %a, %b : $a, $s"
        yield Probe(f"{type} {type} -> {type} {like(type, 'i1')}", body, lanewise())


def _wide_integers():
    for name in "addi subi muli xori maxsi minui shli shrsi shrui".split():
        for wide in ("i65", "i128"):
            other = "arith.andi %y, %most" if name.startswith("sh") else "arith.muli %y, %x"
            yield Probe(
                "i64 i64 -> i64 i64",
                f"""%x = arith.extsi %a : i64 to {wide}
                %y = arith.extui %b : i64 to {wide}
                %most = arith.constant 63 : {wide}
                %z = {other} : {wide}
                %whole = arith.{name} %x, %z : {wide}
                %high = arith.shrui %whole, %most : {wide}
                %r = arith.trunci %whole : {wide} to i64
                %s = arith.trunci %high : {wide} to i64""",
                lanewise(),
            )


def _float_arithmetic():
    for name in "addf subf mulf divf minimumf maximumf minnumf maxnumf".split():
        body = f"%r = arith.{name} %a, %b"
        for type in FLOATS:
            # `minnumf` and `maxnumf` may give either of two zeros.
            signature, exact = f"{type} {type} -> {type}", "num" not in name
            yield Probe(signature, f"{body} : $a", lanewise(), signed_zeros=exact)
        yield Probe("f64 f64 -> f64", f"{body} fastmath<fast> : $a", lanewise(edges=False), ulps=2)
    for type in FLOATS:
        yield Probe(f"{type} -> {type}", "%r = arith.negf %a : $a", lanewise())
    yield Probe("f32 -> f32", "%r = arith.negf %a fastmath<nnan,ninf> : $a", lanewise(edges=False))
    for name in "addf subf mulf divf".split():
        for number in ("0.0", "-0.0", "1.0", "-4.0", "3.0"):
            yield Probe(
                "f32 -> f32 f32",
                f"""%k = arith.constant {number} : f32
                %r = arith.{name} %a, %k : f32
                %s = arith.{name} %k, %a : f32""",
                lanewise(),
            )
    yield Probe(
        "f64 f64 f64 -> f64",
        "%p = arith.mulf %a, %b : f64\n%r = arith.addf %p, %c : f64",
        lanewise(edges=False),
    )


def _choices():
    for predicate in arith.CMPI_COMPARISON_OPERATIONS:
        for type in ("i1", "index", "vector<2x2xi8>", "tensor<2?xi32>"):
            body = f"%r = arith.cmpi {predicate}, %a, %b : $a"
            yield Probe(f"{type} {type} -> {like(type, 'i1')}", body, lanewise())
    for predicate in arith.CMPF_COMPARISON_OPERATIONS:
        for type in ("f64", "vector<3xf32>", "tensor<2xf32>"):
            body = f"%r = arith.cmpf {predicate}, %a, %b : $a"
            yield Probe(f"{type} {type} -> {like(type, 'i1')}", body, lanewise())
    body = "%r = arith.cmpf ult, %a, %b fastmath<nnan> : $a"
    yield Probe("f64 f64 -> i1", body, lanewise(edges=False))
    for type in ("i1", "index", "complex<f32>", "memref<2xf64>", *FLOATS):
        body = "%r = arith.select %a, %b, %c : $r"
        yield Probe(f"i1 {type} {type} -> {type}", body, arrays(edges=True))
    for type in FLOATS[2:]:
        body = "%r = arith.select %a, %b, %c : $a, $r"
        yield Probe(f"{like(type, 'i1')} {type} {type} -> {type}", body, arrays(edges=True))


_CASTS = {
    "extsi": "i1:i8 i8:i24 i24:i64",
    "extui": "i1:i64 i8:i24 i24:i32",
    "trunci": "i8:i1 i32:i24 i64:i8",
    "index_cast": "i1:index i32:index index:i8 index:i64",
    "sitofp": "i1:f64 i24:f32 i64:f32 i64:f64",
    "uitofp": "i1:f64 i32:f32 i64:f32 i64:f64",
    "fptosi": "f32:i8 f64:i24 f64:i64 f32:i1",
    "fptoui": "f32:i8 f64:i32 f64:i64 f32:i64 f64:i1",
    "extf": "f32:f64",
    "truncf": "f64:f32",
    "bitcast": "i32:f32 f64:i64 i8:i8 f32:f32",
}


def _castable(name, target):
    if name == "bitcast":
        return lambda a: a == a
    if not name.startswith("fpto"):
        return lambda a: True
    read = signed if name == "fptosi" else unsigned
    return lambda a: math.isfinite(a) and read(int(a), width(target)) == int(a)


def _casts():
    for name, pairs in _CASTS.items():
        pairs = [pair.split(":") for pair in pairs.split()]
        shaped = [("vector<2x2x{}>", pairs[0]), ("tensor<2?x{}>", pairs[-1])]
        for form, (source, target) in [*(("{}", pair) for pair in pairs), *shaped]:
            signature = f"{form.format(source)} -> {form.format(target)}"
            body = f"%r = arith.{name} %a : $a to $r"
            yield Probe(signature, body, lanewise(_castable(name, target)))


def _constants():
    for literal, type in (
        ("255", "i8"),
        ("-9223372036854775808", "index"),
        ("0xFFFFFF", "i24"),
        ("1", "i1"),
        ("0.1", "f32"),
        ("-0.0", "f64"),
        ("4.9e-324", "f64"),
        ("123456789.0", "f64"),
        ("dense<[0.0, -0.0]>", "vector<2xf64>"),
        ("dense<[0.0, -0.0]>", "tensor<2xf64>"),
        ("dense<[-1, 5]>", "vector<2xindex>"),
        ("dense<[-1, 5]>", "tensor<2xindex>"),
        ("dense<[255, 1]>", "tensor<2xi8>"),
        ("dense<[-1, 5]>", "tensor<2xi24>"),
        ("dense<[-1, 5]>", "vector<2xi4>"),
        ("dense<true>", "tensor<300xi1>"),
        ("dense<(1.0, -2.0)>", "tensor<300xcomplex<f32>>"),
        ('dense<"0x0000803F000080FF">', "tensor<2xf32>"),
        (f"dense<{[i % 3 == 0 for i in range(120)]}>".lower(), "tensor<120xi1>"),
        (f"dense<{[i - 60 for i in range(120)]}>", "tensor<120xi24>"),
        (f"dense<{[i / 7 for i in range(120)]}>", "tensor<120xf32>"),
        ("dense<2.5>", "tensor<f64>"),
    ):
        yield Probe(f"-> {type}", f"%r = arith.constant {literal} : $r")
    for type in ("vector<2x2xf32>", "tensor<300xf32>"):
        zeros = partial(np.full, Type.parse(type).shape, -0.0)
        negative = Oracle("MLIR 19 loses the sign of such a constant", zeros)
        yield Probe(f"-> {type}", "%r = arith.constant dense<-0.0> : $r", instead=negative)


def probes():
    for group in (_integer_arithmetic, _wide_integers, _float_arithmetic, _choices, _casts):
        yield from group()
    yield from _constants()
