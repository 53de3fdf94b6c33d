"""What compiled code asks of the C library, and that it gets that library's answers."""

import ctypes
import ctypes.util
import re

import numpy as np
import pytest
from xdsl.dialects import math

from silad.lowering.llvm.emit.options import Options
from silad.lowering.llvm.target.machine import Machine
from silad.lowering.native.compile import CEntry, emit

LIBM = ctypes.CDLL(ctypes.util.find_library("m"))

C99 = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf exp exp2 expm1 floor fma fmax fmin
    ldexp log log10 log1p log2 pow rint round sin sinh sqrt tan tanh trunc
""".split()
EVERYWHERE = {*C99, *(f"{name}f" for name in C99), "_setjmp", "_longjmp", "memset", "memcpy"}
ON_LINUX = {"exp10", "exp10f", "sincos", "sincosf"}
ON_MACOS = {"__exp10", "__exp10f", "__sincos_stret", "__sincosf_stret", "bzero", "__bzero"}


def in_libm(name, type, *arguments):
    function = LIBM[name + "f" * (type == "f32")]
    function.restype = ctypes.c_float if type == "f32" else ctypes.c_double
    return function(*map(function.restype, arguments))


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_a_power_of_a_constant_is_the_librarys(backend, type):
    bases = (0.25, 2.0, 8.0, 10.0)
    source = f"func.func private @pow{'f' * (type == 'f32')}({type}, {type}) -> {type}\n"
    callee = source.split()[2].partition("(")[0]
    for number, base in enumerate(bases):
        source += f"""func.func @f{number}(%x: {type}) -> ({type}, {type}) {{
          %base = arith.constant {base} : {type}
          %y = math.powf %base, %x : {type}
          %z = func.call {callee}(%base, %x) : ({type}, {type}) -> {type}
          return %y, %z : {type}, {type}
        }}"""
    compiled = backend.compile(source)
    for number, base in enumerate(bases):
        for x in np.linspace(-37.3, 37.7, 200).tolist():
            assert getattr(compiled, f"f{number}")(x) == (in_libm("pow", type, base, x),) * 2


def test_a_function_of_a_constant_is_the_librarys(backend):
    """LLVM would work in double precision, and so round otherwise."""
    names = "sin cos tan asin sinh cosh tanh log10 exp2 erf log1p".split()
    cases = [(name, x / 16) for name in names for x in range(1, 16)]
    lines = [
        f"""%x{i} = arith.constant {x} : f32
        %y{i} = math.{name} %x{i} : f32
        %at{i} = arith.constant {i} : index
        memref.store %y{i}, %out[%at{i}] : memref<?xf32>"""
        for i, (name, x) in enumerate(cases)
    ]
    source = "\n".join(["func.func @f(%out: memref<?xf32> {test.written}) {", *lines, "return }"])
    backend.compile(source).f(out := np.zeros(len(cases), np.float32))
    assert out.tolist() == [in_libm(name, "f32", x) for name, x in cases]


def every_function(type):
    """Sums all of `math` on floats, and whatever else a compiler's own library might serve."""
    values = [
        f"math.powf %ten, %x : {type}",
        f"math.powf %x, %whole : {type}",
        f"math.powf %x, %ten : {type}",
        f"math.fpowi %x, %n : {type}, i32",
        f"arith.maximumf %x, %y : {type}",
        f"arith.minnumf %x, %y : {type}",
        f"arith.uitofp %high : i64 to {type}",
    ]
    for kind in math.Math.operations:
        definition = kind.get_irdl_definition()
        if "fastmath" in definition.properties and kind is not math.FPowIOp:
            operands = ", ".join(["%x", "%y", "%x"][: len(definition.operands)])
            values.append(f"{kind.name} {operands} : {type}")
    suffix = "f" * (type == "f32")
    declared = (f"exp10{suffix}", f"roundeven{suffix}")
    values += [f"func.call @{name}(%y) : ({type}) -> {type}" for name in declared]
    sums = "\n".join(
        f"%v{i} = {value}\n%s{i + 1} = arith.addf %s{i}, %v{i} : {type}"
        for i, value in enumerate(values)
    )
    declarations = "".join(f"func.func private @{name}({type}) -> {type}\n" for name in declared)
    return f"""{declarations}
    func.func @f(%x: {type}, %y: {type}, %s0: {type}, %n: i32, %cell: memref<i64>) -> {type} {{
      %ten = arith.constant 10.0 : {type}
      %whole = arith.sitofp %n : i32 to {type}
      %long = arith.extsi %n : i32 to i64
      %old = memref.atomic_rmw muli %long, %cell[] : (i64, memref<i64>) -> i64
      %wide = arith.extsi %old : i64 to i128
      %moved = arith.shli %wide, %wide : i128
      %low, %top = arith.mulsi_extended %moved, %moved : i128
      %high = arith.trunci %top : i128 to i64
      {sums}
      return %s{len(values)} : {type}
    }}"""


@pytest.mark.parametrize(("type", "fastmath"), [("f64", False), ("f32", True)])
@pytest.mark.parametrize(
    "triple",
    ["x86_64-linux-musl", "aarch64-linux-gnu", "x86_64-apple-macos11", "arm64-apple-macos11"],
)
def test_an_object_imports_only_what_its_target_has(backend, triple, type, fastmath):
    module, machine = backend.parse(every_function(type)), Machine(triple)
    entries = {"f": CEntry("f", backend.signature(module.ops.last))}
    assembly = emit(module, entries, Options(fastmath=fastmath), machine, "asm").decode()
    prefix = "_" * machine.is_darwin
    called = set(re.findall(rf"^\s(?:callq|jmp|bl|b)\s+{prefix}([a-z_][\w.]*)", assembly, re.M))
    imported = {name for name in called if f"\n{prefix}{name}:" not in assembly}
    assert "tanh" + "f" * (type == "f32") in imported
    assert imported - EVERYWHERE - (ON_MACOS if machine.is_darwin else ON_LINUX) == set()
