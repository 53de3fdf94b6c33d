"""Upstream MLIR's own printer and lowering. LLVM then compiles that without optimizing it."""

import ctypes
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from llvmlite import binding

MLIR_OPT = shutil.which("mlir-opt-19")
"""That version alone: the passes below, and what the probes say it lacks, are its own."""

_PASSES = """
    convert-elementwise-to-linalg convert-tensor-to-linalg
    one-shot-bufferize=allow-return-allocs-from-loops convert-bufferization-to-memref
    convert-linalg-to-loops lower-affine convert-vector-to-scf=full-unroll memref-expand
    expand-strided-metadata lower-affine convert-complex-to-standard convert-math-to-funcs
    convert-math-to-llvm=approximate-log1p=false convert-math-to-libm convert-vector-to-llvm
    convert-scf-to-cf convert-arith-to-llvm arith-expand convert-arith-to-llvm
    convert-complex-to-llvm finalize-memref-to-llvm convert-func-to-llvm convert-cf-to-llvm
    convert-index-to-llvm convert-ub-to-llvm reconcile-unrealized-casts
""".split()


class UpstreamError(Exception):
    """A fault of the probe, not of silad."""


def _run(command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise UpstreamError(done.stderr[:600])
    return done.stdout


def printed(text, *options):
    return _run([MLIR_OPT, *options], text)


def _cells(size, unranked):
    """The bytes of each cell of an unranked memref, as a NumPy view."""
    rank, descriptor = unranked[0], ctypes.cast(unranked[1], ctypes.POINTER(ctypes.c_int64))
    _, base, offset, *rest = descriptor[: 3 + 2 * rank]
    first = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(base + offset * size))
    strides = [stride * size for stride in rest[rank:]]
    return np.lib.stride_tricks.as_strided(first, [*rest[:rank], size], [*strides, 1])


@ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.POINTER(ctypes.c_int64)] * 2)
def _copy(size, source, target):
    """`memrefCopy` of MLIR's run-time library, which distributions package apart."""
    _cells(size, target)[...] = _cells(size, source)


@contextmanager
def compiled(text):
    """Gives `@batch` as a function of flat arrays."""
    translate = Path(MLIR_OPT).resolve().with_name("mlir-translate")
    lowered = printed(text, *(f"--{name}" for name in _PASSES))
    llvm_ir = _run([translate, "--mlir-to-llvmir"], lowered)
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.add_symbol("memrefCopy", ctypes.cast(_copy, ctypes.c_void_p).value)
    module = binding.parse_assembly(llvm_ir)
    machine = binding.Target.from_default_triple().create_target_machine(opt=0)
    with binding.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        address = engine.get_function_address("batch")

        def call(*arrays):
            words = [word for x in arrays for word in (x.ctypes.data, x.ctypes.data, 0, len(x), 1)]
            ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(words))(address)(*words)

        yield call
