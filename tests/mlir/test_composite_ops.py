"""The ops that xDSL lacks: their slopes, their text, and what is refused of them."""

import importlib.util
import random
import re
from pathlib import Path

import numpy as np
import pytest

import silad
from silad.driver.context import new_context
from silad.mlir_dialects.facts.refused import REFUSED
from silad.mlir_dialects.facts.understood import IN_XDSL
from silad.mlir_dialects.ops.table import FILE_OF
from silad.mlir_dialects.syntax.table import reader_of
from silad.mlir_dialects.text.printer import print_mlir
from silad.mlir_dialects.text.reader import parse_mlir
from tests.differential.mlir_ops import upstream
from tests.differential.mlir_ops.batch import with_indices
from tests.differential.mlir_ops.derivatives import is_differentiable, slope_faults
from tests.differential.mlir_ops.probe import ARGUMENTS
from tests.differential.mlir_ops.probes import composite, composite_vector

PROBES = [*composite.probes(), *composite_vector.probes()]


def module_of(probes):
    functions = []
    for number, probe in enumerate(probes):
        parameters = ", ".join(f"%{x}: {type}" for x, type in zip(ARGUMENTS, probe.arguments))
        function = f"func.func @$own({parameters}) {{\n{with_indices(probe.body)}\nreturn\n}}"
        functions.append(probe.filled(f"{probe.declarations}\n{function}", f"p{number}"))
    return parse_mlir(new_context(), "\n".join(functions), "probes")


def test_a_sample_has_the_slopes_of_its_differences():
    sample = random.Random(0).sample(list(filter(is_differentiable, PROBES)), 2)
    assert list(slope_faults(sample)) == []


@pytest.mark.parametrize("exact", [False, True])
def test_each_reads_back(exact):
    module = module_of(PROBES)
    again = parse_mlir(new_context(), print_mlir(module, exact=exact), "printed")
    assert module.is_structurally_equivalent(again)


@pytest.mark.skipif(upstream.MLIR_OPT is None, reason="needs mlir-opt-19")
def test_mlir_reads_what_is_printed():
    text = print_mlir(module_of(probe for probe in PROBES if not probe.is_newer))
    assert "scf.forall" in upstream.printed(text)


@pytest.mark.skipif(not importlib.util.find_spec("jaxlib"), reason="needs jaxlib's lists of ops")
def test_each_op_of_current_mlir_is_read_or_listed_as_refused():
    folder = Path(importlib.util.find_spec("jaxlib").submodule_search_locations[0], "mlir/dialects")
    files = [file for dialect in IN_XDSL for file in folder.glob(f"_{dialect}_ops_gen.py")]
    names = re.findall(r'OPERATION_NAME = "(.*)"', "".join(map(Path.read_text, files)))
    context, refused = new_context(), {name for names in REFUSED.values() for name in names}
    assert "vector.contract" in names
    assert not refused & FILE_OF.keys()
    for name in set(names) - refused - FILE_OF.keys():
        assert reader_of(name) or context.get_optional_op(name), name


V, T = "vector<2x3xf64>", "tensor<4x6xf64>"


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (f"vector.transpose %v, [0, 0] : {V} to {V}", "a permutation of the axes"),
        (f"vector.shape_cast %v : {V} to vector<5xf64>", "as many lanes as before"),
        (f"vector.multi_reduction <xor>, %v, %x [0, 1] : {V} to f64", "no reduction 'xor'"),
        (
            "vector.extract_strided_slice %v {offsets = [1], sizes = [2], strides = [1]}"
            f" : {V} to {V}",
            "a slice within the vector",
        ),
        (f"linalg.softmax dimension(2) ins(%t : {T}) outs(%t : {T}) -> {T}", "axes below 2"),
        (
            f"tensor.pack %t inner_dims_pos = [0] inner_tiles = [2] into %t : {T} -> {T}",
            "the packed shape",
        ),
        (f"linalg.contract ins(%t, %t : {T}, {T}) outs(%t : {T}) -> {T}", "the indexing maps"),
        (f"tm_tensor.attention ins(%t : {T}) outs(%t : {T}) -> {T}", "3 or 4 inputs"),
        (
            f"tm_tensor.attention {{is_causal}} ins(%t, %t, %t : {T}, {T}, {T}) outs(%t : {T})"
            f" -> {T}",
            "'is_causal' of tm_tensor.attention is not understood",
        ),
        ("arith.addf %x, %x upward : f64", "'roundingmode' of arith.addf is not understood"),
        ("affine.apply affine_map<(i, j) -> (i * j)>(%i, %i)", "by a dimension is not affine"),
    ],
)
def test_what_is_malformed_is_refused_at_its_line(op, message):
    text = f"func.func @f(%v: {V}, %t: {T}, %x: f64, %i: index) {{\n%r = {op}\nreturn\n}}"
    with pytest.raises(silad.CompileError, match=f"^<string>:2:.*{message}"):
        silad.loads(text, "mlir")


@pytest.mark.parametrize("type", ["f32", "tensor<2xf32>"])
def test_every_op_without_a_lowering_is_named(type):
    text = f"""func.func @f(%x: {type}) -> {type} {{
      %y = "test.op"(%x) : ({type}) -> {type}
      %z = "test.pureop"(%y) : ({type}) -> {type}
      return %z : {type}
    }}"""
    with pytest.raises(silad.CompileError, match=r"2:7: .*'test.op'.*\n.*3:7: .*'test.pureop'"):
        silad.loads(text, "mlir")["f"](1.0 if type == "f32" else [1.0, 2.0])


def test_large_vectors_compile_as_tensors():
    """A masked tile, as MLIR's vectorizer makes it, that a loop carries."""
    tile, array = "vector<32x32xf64>", "tensor<?x?xf64>"
    maps = ", ".join(f"affine_map<(i, j, k) -> ({axes})>" for axes in ("i, k", "k, j", "i, j"))
    trait = f'indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]'
    body = f"""%n = tensor.dim %x, %i0 : {array}
    %mask = vector.create_mask %n, %n : vector<32x32xi1>
    %zero = arith.constant 0.0 : f64
    %v = vector.mask %mask {{ vector.transfer_read %x[%i0, %i0], %zero : {array}, {tile} }}
      : vector<32x32xi1> -> {tile}
    %turned = vector.transpose %v, [1, 0] : {tile} to {tile}
    %last = scf.for %step = %i0 to %i2 step %i1 iter_args(%so_far = %v) -> {tile} {{
      %sum = vector.contract {{{trait}}} %so_far, %turned, %v : {tile}, {tile} into {tile}
      %next = math.sin %sum : {tile}
      scf.yield %next : {tile}
    }}
    %y = vector.transfer_write %last, %x[%i0, %i0] : {tile}, {array}"""
    text = f"func.func @f(%x: {array}) -> {array} {{\n{with_indices(body)}\nreturn %y : {array}\n}}"
    f = silad.loads(text, "mlir")["f"]
    assert "vector<" not in f.ir("core")

    def wanted(x):
        return np.sin(np.sin(x @ x.T + x) @ x.T + x)

    x, direction, seed = np.random.default_rng(0).normal(size=(3, 5, 5))
    value, pullback = silad.vjp(f, x)
    slope = wanted(x + 1e-20j * direction).imag * 1e20
    np.testing.assert_allclose(value, wanted(x))
    assert np.vdot(pullback(seed)[0], direction) == pytest.approx(np.vdot(seed, slope))


def test_the_lanes_of_an_odd_vector_reach_their_own_cells():
    """LLVM would merge these stores, and take other lanes."""
    type = "vector<20xf64>"
    stores = "\n".join(
        f"%x{i} = vector.extract %w[{i}] : f64 from {type}\n"
        f"memref.store %x{i}, %m[%i{i}] : memref<20xf64>"
        for i in range(19, 1, -1)
    )
    body = f"""%v = vector.load %m[%i0] : memref<20xf64>, {type}
    %zero = arith.constant dense<0.0> : {type}
    %is_negative = arith.cmpf olt, %v, %zero : {type}
    %u = arith.select %is_negative, %zero, %v : vector<20xi1>, {type}
    %w = arith.mulf %u, %v : {type}
    {stores}"""
    text = f"func.func @f(%m: memref<20xf64>) {{\n{with_indices(body)}\nreturn\n}}"
    cells = np.arange(20.0)
    silad.loads(text, "mlir")["f"](cells)
    assert list(cells) == [i * i for i in range(20)]


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [
        ("downward", [2048, 2048, -2050, -2050, 65504, 0, 3]),
        ("upward", [2050, 2050, -2048, -2048, np.inf, 2**-24, 3]),
        ("toward_zero", [2048, 2048, -2048, -2048, 65504, 0, 3]),
        ("to_nearest_away", [2048, 2050, -2050, -2050, np.inf, 0, 3]),
    ],
)
def test_a_truncation_rounds_as_it_says(mode, wanted):
    text = f"""func.func @f(%x: tensor<?xf64>) -> tensor<?xf16> {{
      %y = arith.truncf %x {mode} : tensor<?xf64> to tensor<?xf16>
      return %y : tensor<?xf16>
    }}"""
    generic = print_mlir(parse_mlir(new_context(), text, "rounding"), exact=True)
    x = [2048.5, 2049, -2049, -2049.5, 1e9, 1e-30, 3]
    value, tangent = silad.jvp(silad.loads(generic, "mlir")["f"], (x,), (np.ones(7),))
    assert (list(value), list(tangent)) == (wanted, [1] * 7)


def test_the_traits_of_a_generic_may_be_an_alias():
    text = """#each = affine_map<(i) -> (i)>
    #traits = {indexing_maps = [#each], iterator_types = ["parallel"]}
    func.func @f(%x: tensor<2xf64>) -> tensor<2xf64> {
      %y = linalg.generic #traits outs(%x : tensor<2xf64>) {
      ^bb0(%a: f64):
        %b = arith.negf %a : f64
        linalg.yield %b : f64
      } -> tensor<2xf64>
      return %y : tensor<2xf64>
    }"""
    assert list(silad.loads(text, "mlir")["f"]([1, 2])) == [-1, -2]
