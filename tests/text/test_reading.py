"""What the text says is understood, or refused at its position."""

import numpy as np
import pytest
from xdsl.parser import Parser

import silad
from silad.driver.context import new_context
from silad.mlir_dialects.text.printer import print_mlir
from silad.mlir_dialects.text.reader import parse_mlir


def resources(**blobs: bytes) -> str:
    entries = ", ".join(f'{name}: "0x40000000{data.hex()}"' for name, data in blobs.items())
    return f"{{-# dialect_resources: {{ builtin: {{ {entries} }} }} #-}}"


def elements(constant: str, after: str = ""):
    module = parse_mlir(new_context(), f"%c = arith.constant {constant}\n{after}", "c.mlir")
    return list(module.body.block.first_op.value.get_values())


def refused(text: str, line: int, reason: str):
    with pytest.raises(silad.CompileError, match=rf":{line}:\d+: error: .*{reason}"):
        silad.loads(text, "mlir")


DTYPES = {"f16": "<f2", "f32": "<f4", "f64": "<f8", "i8": "i1", "ui16": "<u2", "index": "<i8"}


@pytest.mark.parametrize("element", DTYPES)
def test_resources(element):
    data = np.array([3, 0, 100], DTYPES[element]).tobytes()
    text = "// {-# is no metadata here\n" + resources(other=b"", w=data)
    assert elements(f"dense_resource<w> : tensor<3x{element}>", text) == [3, 0, 100]


def test_two_files_may_use_one_name():
    def scaled(weight: float):
        text = """
        memref.global constant @w : memref<f64> = dense_resource<w>
        func.func @f(%x: f64) -> f64 {
          %m = memref.get_global @w : memref<f64>
          %w = memref.load %m[] : memref<f64>
          %y = arith.mulf %w, %x : f64
          return %y : f64
        }"""
        return silad.loads(text + resources(w=np.float64(weight).tobytes()), "mlir")["f"]

    first, second = scaled(2.0), scaled(5.0)
    assert (silad.grad(first)(1.0), silad.grad(second)(1.0)) == (2.0, 5.0)


@pytest.mark.parametrize(
    ("constant", "expected"),
    [
        ('dense<"0x06"> : tensor<4xi1>', [0, -1, -1, 0]),
        ('dense<"0x0102"> : tensor<10xi1>', [-1, *[0] * 8, -1]),
        ('dense<"0x010001"> : tensor<3xi1>', [-1, 0, -1]),
        ('dense<"0xFF00FF"> : tensor<3xi1>', [-1, 0, -1]),
        ('dense<"0xFF"> : tensor<20xi1>', [-1] * 20),
        ('dense<"0x0F07"> : tensor<2xi4>', [-1, 7]),
        ('dense<"0x010000FEFFFF"> : tensor<2xi24>', [1, -2]),
        ('dense<"0x0000C03F"> : tensor<2xf32>', [1.5, 1.5]),
        ("dense<[0xFF800000, 1.0e39, 2.0]> : tensor<3xf32>", [-np.inf, np.inf, 2]),
        ("dense<[255, -128]> : tensor<2xi8>", [-1, -128]),
        ("dense<(0x3F800000, -2.0)> : tensor<1xcomplex<f32>>", [(1, -2)]),
        ("sparse<[[0, 1], [1, 0]], [1.5, -2.0]> : tensor<2x2xf64>", [0, 1.5, -2, 0]),
        ("sparse<[2, 0], 7> : tensor<3xi32>", [7, 0, 7]),
        ("sparse<1, 7> : tensor<2x2xi32>", [0, 0, 0, 7]),
        ("sparse<> : tensor<2xf32>", [0, 0]),
    ],
)
def test_constants(constant, expected):
    assert elements(constant) == expected


@pytest.mark.parametrize(
    ("constant", "reason"),
    [
        ("dense_resource<__elided__> : tensor<2xf32>", "were elided"),
        ("dense_resource<absent> : tensor<2xf32>", "not in this file"),
        ("dense_resource<w> : tensor<2xf32>", "has 4 bytes"),
        ('dense<"0x000000"> : tensor<2xf32>', "not 2 elements"),
        ('dense<"1234"> : tensor<1xi8>', "expected 0x"),
        ("dense<[1.0, 2.0]> : tensor<3xf32>", "shape"),
        ("dense<1.5> : tensor<3xi32>", "no i32"),
        ("dense<256> : tensor<3xi8>", "no i8"),
        ("dense<(1.0, 2.0)> : tensor<2xf32>", "element of type f32"),
        ("dense<0x1FFFFFFFF> : tensor<2xf32>", "not the bits"),
        ("18446744073709551617 : index", "no index"),
        ("-0x7F800000 : f32", "not the bits"),
        ("sparse<[[2]], [1.0]> : tensor<2xf32>", "outside"),
    ],
)
def test_bad_constants(constant, reason):
    refused(f"\n%c = arith.constant {constant}\n{resources(w=bytes(4))}", 2, reason)


def within_function(line: str) -> str:
    parameters = "%x: f64, %n: i32, %i: index, %m: memref<4xf64>, %k: memref<i32>"
    return f"func.func @f({parameters}) {{\n{line}\nreturn\n}}"


@pytest.mark.parametrize(
    "line",
    [
        "%r = arith.addf %x, %x {odd} : f64",
        '%r = "arith.truncf"(%x) <{odd = 1 : i32}> : (f64) -> f32',
        "%r = vector.transfer_read %m[%i], %x {odd} : memref<4xf64>, vector<2xf64>",
        "scf.execute_region { scf.yield } {odd}",
        "linalg.fill {odd} ins(%x : f64) outs(%m : memref<4xf64>)",
        "linalg.abs {odd} ins(%m : memref<4xf64>) outs(%m : memref<4xf64>)",
        "scf.for %j = %i to %i step %i { } {odd}",
    ],
)
def test_unknown_attributes_of_ops(line):
    refused(within_function(line), 2, "attribute 'odd'")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("module attributes {dlti.index = 32} {}", "'dlti.index'"),
        ("func.func private @g(i8 {llvm.signext})", "'llvm.signext'"),
        ("func.func @g(%x: i8 {llvm.byval = i8}) { return }", "'llvm.byval'"),
        ("func.func private @g() -> (i8 {odd})", "'odd'"),
        ('func.func private @g(tensor<2xf32, "packed">)', "encoding"),
        ("memref.global @g : memref<f32> = dense<1.0> {odd}", "'odd'"),
    ],
)
def test_unknown_attributes_of_symbols(text, reason):
    refused(text, 1, reason)


def test_what_xdsl_does_not_verify():
    refused(within_function('"arith.cmpi"(%n, %n) <{predicate = -1}> : (i32, i32) -> i1'), 2, "-1")
    properties = 'sym_name = "g", sym_visibility = "private", type = memref<f32>'
    text = (
        f'"memref.global"() <{{{properties}, initial_value = dense<1> : tensor<i32>}}> : () -> ()'
    )
    refused(text, 1, "no initial value")


def test_harmless_attributes_and_those_of_other_dialects():
    text = """
    module attributes {mhlo.num_replicas = 1 : i32} {
      func.func @f(%x: f64 {jax.arg_info = "x"}) -> f64 attributes {llvm.emit_c_interface} {
        %y = "arith.truncf"(%x) <{fastmath = #arith.fastmath<contract>}> : (f64) -> f32
        %z = arith.extf %y : f32 to f64 loc(fused<"why">["a.py":1:2 to :9, "b"])
        return %z : f64
      }
      "test.op"() {odd} : () -> ()
    }"""
    assert silad.loads(text, "mlir")["f"](1.5) == 1.5


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (
            "%t = bufferization.to_tensor %m restrict : memref<4xf64>\n"
            "%b = bufferization.to_memref %t read_only : memref<4xf64>",
            '%t = "bufferization.to_tensor"(%m) <{restrict}> : (memref<4xf64>) -> tensor<4xf64>\n'
            "%b = bufferization.to_memref %t read_only : tensor<4xf64> to memref<4xf64>",
        ),
        (
            '"memref.assume_alignment"(%m) <{alignment = 8 : i32}> : (memref<4xf64>) -> ()',
            "memref.assume_alignment %m, 8 : memref<4xf64>",
        ),
        (
            '%v = "vector.splat"(%n) : (i32) -> vector<1xi32>\n"vector.shuffle"(%v, %v) '
            "<{mask = [1]}> : (vector<1xi32>, vector<1xi32>) -> vector<1xi32>",
            "%v = vector.broadcast %n : i32 to vector<1xi32>\n"
            "vector.shuffle %v, %v [1] : vector<1xi32>, vector<1xi32>",
        ),
        (
            "memref.extract_aligned_pointer_as_index %k : memref<i32> -> index\n"
            "memref.memory_space_cast %k : memref<i32> to memref<i32, 1>",
            '"memref.extract_aligned_pointer_as_index"(%k) : (memref<i32>) -> index\n'
            '"memref.memory_space_cast"(%k) : (memref<i32>) -> memref<i32, 1>',
        ),
    ],
)
def test_two_spellings(older, newer):
    one, other = (parse_mlir(new_context(), within_function(t), "text") for t in (older, newer))
    assert one.is_structurally_equivalent(other)


@pytest.mark.parametrize("kind", ["vector", "tensor"])
def test_casts_of_each_element(kind):
    text = """
    func.func @f(%x: K<2xf64>) -> K<2xf64> {
      %a = arith.fptosi %x : K<2xf64> to K<2xi32>
      %b = arith.trunci %a : K<2xi32> to K<2xi8>
      %c = arith.extui %b : K<2xi8> to K<2xi64>
      %d = arith.index_cast %c : K<2xi64> to K<2xindex>
      %e = arith.index_cast %d : K<2xindex> to K<2xi16>
      %n = arith.sitofp %e : K<2xi16> to K<2xf64>
      %y = arith.mulf %n, %x : K<2xf64>
      return %y : K<2xf64>
    }""".replace("K", kind)
    value, slope = silad.jvp(silad.loads(text, "mlir")["f"], [[-1.5, 3.5]], [[1.0, 1.0]])
    assert (list(value), list(slope)) == ([-382.5, 10.5], [255, 3])
    refused(text.replace("2xi32", "3xi32"), 3, "invalid arith.fptosi")


def test_compiled_code_keeps_the_bits_of_a_nan():
    text = """
    func.func @f() -> (i32, i32, vector<2xi32>) {
      %a = arith.constant 0x7FA00001 : f32
      %b = arith.constant 0xFFC00000 : f32
      %c = arith.constant dense<[0x7F800003, 1.0]> : vector<2xf32>
      %x = arith.bitcast %a : f32 to i32
      %y = arith.bitcast %b : f32 to i32
      %z = arith.bitcast %c : vector<2xf32> to vector<2xi32>
      return %x, %y, %z : i32, i32, vector<2xi32>
    }"""
    x, y, z = silad.loads(text, "mlir")["f"]()
    assert (x, y % 2**32, list(z)) == (0x7FA00001, 0xFFC00000, [0x7F800003, 0x3F800000])


def update(number: int, on_floats: bool = True) -> str:
    if on_floats:
        types = "(f64, memref<4xf64>, index) -> f64"
        return f'"memref.atomic_rmw"(%x, %m, %i) <{{kind = {number}}}> : {types}'
    return f'"memref.atomic_rmw"(%n, %k) <{{kind = {number}}}> : (i32, memref<i32>) -> i32'


def reprinted(text: str) -> str:
    return print_mlir(parse_mlir(new_context(), text, "k.mlir"), exact=True)


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (update(2), "assign"),
        (update(4), "maximumf"),
        (update(12), "mulf"),
        (update(12, on_floats=False), "andi"),
        (update(15, on_floats=False), "xori"),
        (f"{update(12)}\n{update(3)}", "assign"),
        (f"{update(6)}\n{update(3)}", "maximumf"),
    ],
)
def test_a_numbered_kind_with_one_meaning(line, kind):
    assert f"memref.atomic_rmw {kind} " in reprinted(within_function(line))


@pytest.mark.parametrize("line", [update(3), update(9), update(2, False), update(11, False)])
def test_a_numbered_kind_with_two_meanings(line):
    refused(within_function(line), 2, "in MLIR 19 and")


def test_a_numbered_kind_that_xdsl_printed():
    with pytest.warns(UserWarning, match="read as maximumf"):
        text = reprinted(f"builtin.module {{\n{within_function(update(3))}\n}}")
    assert "memref.atomic_rmw maximumf " in text


@pytest.mark.parametrize(
    ("type", "bounds"),
    [("i8", (3, 255, 130)), ("i8", (200, 100, 1)), ("i64", (2**63 - 2, 2**63 + 5, 2))],
)
def test_unsigned_loops(type, bounds):
    constants = (f"%b{place} = arith.constant {n} : {type}\n" for place, n in enumerate(bounds))
    text = f"""
    func.func @f(%x: f64) -> f64 {{
      {"".join(constants)}
      %zero = arith.constant 0.0 : f64
      %r = scf.for unsigned %i = %b0 to %b1 step %b2 iter_args(%s = %zero) -> f64 : {type} {{
        %n = arith.uitofp %i : {type} to f64
        %p = arith.mulf %n, %x : f64
        %t = arith.addf %s, %p : f64
        scf.yield %t : f64
      }}
      return %r : f64
    }}"""
    total = float(sum(range(*bounds)))
    assert silad.value_and_grad(silad.loads(text, "mlir")["f"])(1.0) == (total, total)


def test_a_module_from_xdsl_that_lacks_its_data():
    text = "%c = arith.constant dense_resource<lost> : tensor<1xf32>"
    with pytest.raises(silad.CompileError, match="load its text"):
        silad.load(Parser(new_context(), text).parse_module())
