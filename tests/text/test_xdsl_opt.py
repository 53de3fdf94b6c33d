"""
What a run of `xdsl-opt` with one of our passes gets right, and one without does not.

A failure of `test_xdsl_still_needs_it` means that xDSL has been mended, and a correction can go.
"""

import pytest
from xdsl.xdsl_opt_main import xDSLOptMain

from silad.driver.context import new_context
from silad.mlir_dialects.text.reader import parse_mlir

PARAMETERS = "%x: f64, %i: index, %m: memref<4x4xf64>, %b: memref<4x4xi1>, %v: vector<2xf64>"
MAPS = ", ".join(f"affine_map<(i, j, k) -> ({axes})>" for axes in ("k, i", "k, j", "i, j"))
RESOURCE = '{-# dialect_resources: { builtin: { w: "0x0100000005" } } #-}'

CORRECTED = {
    "bits of a float": "%c = arith.constant dense<[0x419D6F3454000000, 2.0]> : tensor<2xf64>",
    "payload of a NaN": "%c = arith.constant 0x7FA00001 : f32",
    "signed zeros": "%c = arith.constant dense<[0.0, -0.0]> : tensor<2xf64>",
    "packed booleans": '%c = arith.constant dense<"0x06"> : tensor<4xi1>',
    "odd widths": '%c = arith.constant dense<"0x010000020000"> : tensor<2xi24>',
    "sparse constants": "%c = arith.constant sparse<[[1]], [2.0]> : tensor<2xf64>",
    "text outside of ASCII": '%c = arith.constant true\n cf.assert %c, "\\C3\\A9"',
    "masks": """%c = "arith.cmpf"(%v, %v) <{predicate = 4}>
        : (vector<2xf64>, vector<2xf64>) -> vector<2xi1>""",
    "maps of a product": f"""linalg.matmul {{indexing_maps = [{MAPS}]}}
        ins(%m, %m : memref<4x4xf64>, memref<4x4xf64>) outs(%m : memref<4x4xf64>)""",
    "casts of a named op": "linalg.fill ins(%i : index) outs(%b : memref<4x4xi1>)",
    "symbols in a subscript": """%c = "affine.load"(%m, %i, %i) <{map =
        affine_map<(a)[b] -> (a, b)>}> : (memref<4x4xf64>, index, index) -> f64""",
    "terminators": "scf.execute_region { scf.yield }",
    "attributes": '%c = "tensor.empty"() {ad.note} : () -> tensor<2xf64>',
    "unsigned loops": "scf.for unsigned %j = %i to %i step %i { }",
    "named kinds": "memref.atomic_rmw assign %x, %m[%i, %i] : (f64, memref<4x4xf64>) -> f64",
}


@pytest.fixture
def run(tmp_path, capsys):
    def run(text: str, *options: str) -> str:
        (path := tmp_path / "input.mlir").write_text(text)
        xDSLOptMain(args=[str(path), *options]).run()
        return capsys.readouterr().out

    return run


def function(line: str) -> str:
    return f"func.func @f({PARAMETERS}) {{\n{line}\nreturn\n}}"


def same(first: str, second: str) -> bool:
    one, other = (parse_mlir(new_context(), text, "text") for text in (first, second))
    return one.is_structurally_equivalent(other)


@pytest.mark.parametrize("fault", CORRECTED)
def test_corrected(fault, run):
    text = function(CORRECTED[fault])
    assert same(text, run(text, "-f", "ad-mlir"))


@pytest.mark.parametrize("fault", CORRECTED)
def test_xdsl_still_needs_it(fault, run):
    text = function(CORRECTED[fault])
    try:
        is_right = same(text, run(text))
    except Exception:
        is_right = False
    assert not is_right


def test_a_pass_is_enough(run):
    text = function("%c = arith.constant dense_resource<w> : tensor<1xi8>") + RESOURCE
    assert "dense<5> : tensor<1xi8>" in run(text, "-p", "differentiation")


def test_a_refusal_names_its_line(run):
    with pytest.raises(SystemExit, match=r"input.mlir:2:1: error: attribute 'odd'"):
        run(function("%y = arith.negf %x {odd} : f64"), "-p", "differentiation")


def test_other_runs_are_left_alone(run):
    run(function(""), "-p", "differentiation")
    assert "{odd}" in run(function('"test.op"(%x) {odd} : (f64) -> ()'), "-p", "cse")
    assert "dense_resource<w>" in run("%c = arith.constant dense_resource<w> : tensor<1xi8>")
