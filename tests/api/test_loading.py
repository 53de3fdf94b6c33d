import math
import pickle

import numpy as np
import pytest
from xdsl.builder import ImplicitBuilder
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ModuleOp, f64

import silad
from silad.frontends import sources

SQUARE = """\
// Größe
func.func @square(%x: f64) -> f64 {
\t%y = arith.mulf %x, %x : f64
\treturn %y : f64
}
"""


def test_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "-my 'modèl\".MLIR"
    path.write_bytes(SQUARE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert silad.load(path)["square"](3) == 9


def test_a_module_is_a_mapping(functions):
    assert list(functions)[:2] == ["power", "several"]
    assert "power" in functions
    assert "powre" not in functions
    with pytest.raises(
        KeyError, match="no function is named 'powre'; the candidates are:\n  power"
    ):
        functions["powre"]


def test_an_xdsl_module_is_copied_and_pickles():
    cube = func.FuncOp("cube", ([f64], [f64]))
    with ImplicitBuilder(cube.body) as (x,):
        func.ReturnOp(arith.MulfOp(arith.MulfOp(x, x), x))
    module = ModuleOp([cube])
    before = str(module)
    slope = silad.grad(silad.load(module)["cube"])
    assert slope(2.0) == pickle.loads(pickle.dumps(slope))(2.0) == 12
    assert str(module) == before


def test_pickles_need_no_file_and_compile_once(tmp_path, monkeypatch):
    path = tmp_path / "square.mlir"
    path.write_text(SQUARE, "utf-8")
    module = silad.load(path)
    sent = pickle.dumps((module, silad.grad(module["square"]), silad.jacrev(module["square"])))
    path.unlink()
    module, slope, jacobian = pickle.loads(sent)
    assert (module["square"](3.0), slope(3.0), jacobian(3.0)) == (9, 6, 6)
    monkeypatch.delattr("silad.driver.unit.Unit.prepare")
    assert pickle.loads(sent)[1](4.0) == 8


def test_one_function_does_not_block_another():
    module = silad.loads(SQUARE + "func.func @odd(%x: memref<*xf64>) { return }", "mlir")
    with pytest.raises(silad.CompileError, match=r"<string>:6:1: .* with type memref<\*xf64>"):
        module["odd"]([])
    assert module["square"](2.0) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1:1: error: the input is empty"),
        ('"' + "a" * 100, "1:1: error: .* closing string literal"),
        (SQUARE.replace("mulf", "mulx"), "3:7: error: unknown operation arith.mulx"),
        (SQUARE.replace("-> f64", "-> f32"), "4:2: error: invalid func.return"),
        (SQUARE.replace("%x, %x", "%x, %y"), "3:2: error: operand 1 is not defined on every path"),
        (SQUARE + SQUARE, "7:1: error: 'square' is defined twice"),
        (SQUARE[:-3], "4:17: error"),
        (
            "func.func @f() {\n  func.call @g() : () -> ()\n  return\n}",
            "2:3: .* could not be found",
        ),
        ("module {\n" * 500, "49:1: error: operations may nest 48 deep at most"),
        ("#a = dense<1.0> : tensor<100000x100000xf64>", "512 MiB at most"),
        ("#a = " + "[" * 5000, "error: the input nests too deeply"),
    ],
    ids=range(11),
)
def test_malformed_input_has_a_position(text, message):
    with pytest.raises(silad.CompileError, match=f"^<string>:.*{message}"):
        silad.loads(text, "mlir")


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    path = tmp_path / "square.mlir"
    path.write_bytes(SQUARE.encode("latin-1"))
    with pytest.raises(silad.CompileError, match="square.mlir:1:6: error: the file is not UTF-8"):
        silad.load(path)
    monkeypatch.setattr(sources, "MAX_SOURCE_BYTES", 10)
    with pytest.raises(silad.CompileError, match="MiB at most"):
        silad.load(path)
    with pytest.raises(silad.CompileError, match="must end in .swift, .sil or .mlir"):
        silad.load(path.rename(tmp_path / "square.txt"))


def test_syntax_that_xdsl_lacks():
    f = silad.loads(
        """
        memref.global "private" constant @scales : memref<2xf64> = dense<[2.0, 3.0]>
        func.func @f(%x: memref<2xf64> loc(#later), %i: index, %t: tensor<2xf64>)
            -> (f64, f64, tensor<2xf64>, tensor<f64>, tensor<f64>) {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          %zero = arith.constant 0.0 : f64
          %scales = memref.get_global @scales : memref<2xf64>
          %copy = memref.alloca() : memref<2xf64>
          memref.copy %x, %copy : memref<2xf64> to memref<2xf64>
          %view = memref.cast %copy : memref<2xf64> to memref<?xf64>
          %sum = scf.parallel (%j) = (%c0) to (%c2) step (%c1) init (%zero) -> f64 {
            %a = memref.load %view[%j] : memref<?xf64>
            %b = memref.load %scales[%j] : memref<2xf64>
            %term = arith.mulf %a, %b : f64
            scf.reduce(%term : f64) {
            ^bb0(%left: f64, %right: f64):
              %both = arith.addf %left, %right : f64
              scf.reduce.return %both : f64
            }
          }
          %same = scf.for %j = %c0 to %c1 step %c1 iter_args(%s = %sum) -> f64 {
            scf.yield %s : f64
          }
          scf.index_switch %i case 7 { } default { }
          %before = affine.if affine_set<(d) : (d - 1 >= 0)>(%i) -> f64 {
            %a = affine.load %x[symbol(%i) - 1] : memref<2xf64>
            affine.yield %a : f64
          } else {
            affine.yield %zero : f64
          } loc(#later)
          %zeros = arith.constant dense<0.0> : tensor<2xf64>
          %sines = linalg.map { math.sin } ins(%t : tensor<2xf64>) outs(%zeros : tensor<2xf64>)
          %positive = arith.cmpf ogt, %t, %zeros : tensor<2xf64>
          %chosen = arith.select %positive, %t, %sines : tensor<2xi1>, tensor<2xf64>
          %ten = arith.constant dense<10.0> : tensor<f64>
          %rest = linalg.reduce { arith.subf } ins(%t : tensor<2xf64>) outs(%ten : tensor<f64>)
            dimensions = [0]
          %dot = linalg.dot ins(%t, %t : tensor<2xf64>, tensor<2xf64>) outs(%ten : tensor<f64>)
            -> tensor<f64>
          return %same, %before, %chosen, %rest, %dot
            : f64, f64, tensor<2xf64>, tensor<f64>, tensor<f64>
        }
        #later = loc("elsewhere.py":1:1)
        """,
        "mlir",
    )["f"]
    got = np.hstack(f([5.0, 7.0], 1, [4.0, -1.0]))
    np.testing.assert_allclose(got, [31, 5, 4, math.sin(-1), 7, 27])


def test_floats_written_as_bits():
    f = silad.loads(
        """
        func.func @f() -> (tensor<2xf64>, tensor<f32>, tensor<1xcomplex<f32>>) {
          %a = arith.constant dense<[0xFFF0000000000000, 2.0]> : tensor<2xf64>
          %b = arith.constant dense<0x7F800000> : tensor<f32>
          %c = arith.constant dense<(0x3F800000, 0x40000000)> : tensor<1xcomplex<f32>>
          return %a, %b, %c : tensor<2xf64>, tensor<f32>, tensor<1xcomplex<f32>>
        }
        """,
        "mlir",
    )["f"]
    assert np.hstack(f()).tolist() == [-math.inf, 2, math.inf, 1 + 2j]
