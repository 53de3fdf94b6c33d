"""`ad-lower-to-upstream` leaves no `ad` op, suits `mlir-opt`, and keeps the numbers."""

import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from xdsl.context import Context
from xdsl.dialects import func
from xdsl.passes import PassPipeline
from xdsl.printer import Printer
from xdsl.universe import Universe

import silad
from ad_dialect.requests import WitnessOp
from silad.mlir_dialects.text.reader import parse_mlir

PROGRAMS = Path(__file__).parent / "programs"
MLIR_OPT = next(filter(None, (shutil.which(f"mlir-opt{v}") for v in ("", "-20", "-19"))), None)

# Tapes of numbers, of buffers that they own, of tensors and of complex numbers.
SHAPES = {
    "loops.switched": [(), ()],
    "memref.short_lived": [()],
    "linalg.buffers_in_a_loop": [(3, 3), (3,)],
    "tensor.shrunk": [(3,), (3,)],
    "complex.horner": [(200,), ()],
}


def to_upstream(name):
    file, symbol = name.split(".")
    universe, context = Universe.get_multiverse(), Context()
    for dialect, factory in universe.all_dialects.items():
        context.register_dialect(dialect, factory)
    module = parse_mlir(context, (PROGRAMS / f"{file}.mlir").read_text(), file)
    for op in list(module.ops):
        if isinstance(op, func.FuncOp) and op.sym_name.data != symbol and not op.sym_visibility:
            module.body.block.erase_op(op)
    module.body.block.add_op(WitnessOp(symbol, range(len(SHAPES[name])), [0]))
    passes = "differentiation,ad-simplify,ad-lower-to-upstream"
    PassPipeline.parse_spec(universe.all_passes, passes).apply(context, module)
    assert not [op.name for op in module.walk() if op.dialect_name() == "ad"]
    Printer(text := io.StringIO()).print_op(module)
    return text.getvalue()


@pytest.mark.parametrize("name", SHAPES)
def test_same_numbers(name):
    file, symbol = name.split(".")
    text = to_upstream(name)
    if MLIR_OPT:
        command = [MLIR_OPT, "--canonicalize", "--mlir-print-op-generic"]
        text = subprocess.run(
            command, input=text, capture_output=True, text=True, check=True
        ).stdout
    lowered, original = silad.loads(text, "mlir"), silad.load(PROGRAMS / f"{file}.mlir")[symbol]
    random, unit = np.random.default_rng(0), 0.4 + 0.3j if file == "complex" else 1
    arguments = [unit * random.uniform(0.5, 1.5, shape)[()] for shape in SHAPES[name]]
    value, pullback = silad.vjp(original, *arguments)
    seed = np.ones_like(value)[()]
    shadows = [np.zeros_like(a) for a in arguments if np.ndim(a) and file != "tensor"]
    returned = lowered[f"{symbol}_vjp"](*arguments, *shadows, seed)
    got = [*shadows, *(returned if isinstance(returned, tuple) else [returned])]
    for adjoint, want in zip(got, pullback(seed)):
        np.testing.assert_allclose(adjoint, want)
    assert len(got) >= len(arguments)
