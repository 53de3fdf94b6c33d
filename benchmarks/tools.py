"""Each tool turns a kernel into a call that gives its value and, but for C, its gradient."""

import ctypes
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.kernels import Kernel
from benchmarks.to_c import to_c
from benchmarks.to_mlir import to_mlir


def with_silad(kernel: Kernel, arguments: list, **options):
    import silad

    module = silad.loads(to_mlir(kernel.loops), "mlir", fastmath=True, **options)
    derivative = silad.value_and_grad(module[kernel.loops.__name__], argnums=kernel.wrt)
    return lambda: derivative(*arguments)


def with_c(kernel: Kernel, arguments: list):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cc").write_text(to_c(kernel.loops))
        # Linking with -ffast-math would flush subnormals in the whole process.
        for command in (
            "g++ -O3 -march=native -ffast-math -fPIC -c kernel.cc",
            "g++ -shared kernel.o -o kernel.so -lm",
        ):
            subprocess.run(command.split(), cwd=folder, check=True)
        function = ctypes.CDLL(Path(folder, "kernel.so")).kernel
    function.restype = ctypes.c_double
    raw = []
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            raw += [ctypes.c_void_p(argument.ctypes.data), *map(ctypes.c_long, argument.shape)]
        else:
            raw.append((ctypes.c_long if isinstance(argument, int) else ctypes.c_double)(argument))
    return lambda: (function(*raw), ())


def configured_jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    return jax


def with_jax(kernel: Kernel, arguments: list):
    jax = configured_jax()
    from benchmarks import arrays

    function = getattr(arrays, kernel.loops.__name__)
    counts = [k for k, argument in enumerate(arguments) if isinstance(argument, int)]
    derivative = jax.jit(jax.value_and_grad(function, kernel.wrt), static_argnums=counts)
    placed = [x if k in counts else jax.device_put(x) for k, x in enumerate(arguments)]
    return lambda: jax.block_until_ready(derivative(*placed))


def _enzyme_source(kernel: Kernel, arguments: list) -> str:
    """
    All numbers arrive in arrays, so that Enzyme knows no more of the sizes than the others do.
    `outer` takes floats by pointer, which puts every derivative in a shadow.
    """
    outputs, inputs, formals, actuals, activities = [], [], [], [], []
    sizes = 0
    for k, argument in enumerate(arguments):
        size = np.size(argument)
        inputs.append(f"const enzyme::tensor<double, {size}> &in{k}")
        formals.append(f"const double *__restrict p{k}")
        if k in kernel.wrt:
            outputs.append(f"enzyme::tensor<double, {size}> &out{k}")
            activities.append(f"enzyme_dup, &in{k}[0], &out{k}[0]")
        else:
            activities.append(f"enzyme_const, &in{k}[0]")
        actuals.append(f"p{k}" if np.ndim(argument) else f"*p{k}")
        actuals += [f"sizes[{sizes + axis}]" for axis in range(np.ndim(argument))]
        sizes += np.ndim(argument)
    inputs.append(f"const enzyme::tensor<double, {sizes + 1}> &sizes")
    return f"""{to_c(kernel.loops)}
    extern int enzyme_primal_return;
    double outer({", ".join(formals)}, const double *__restrict sizes) {{
      return kernel({", ".join(actuals)});
    }}
    void f(enzyme::tensor<double, 1> &value, {", ".join(outputs + inputs)}) {{
      {"".join(f"out{k} = 0.0; " for k in kernel.wrt)}
      value[0] = enzyme::__enzyme_autodiff<double>(
        (void *)outer, enzyme_primal_return, {", ".join(activities)}, enzyme_const, &sizes[0]);
    }}"""


def with_enzyme(kernel: Kernel, arguments: list):
    """Enzyme's wheel holds Clang, and runs what it compiles as a JAX primitive."""
    jax = configured_jax()
    from enzyme_ad.jax import cpp_call
    from llvmlite.binding import get_host_cpu_name

    ctypes.CDLL("libmvec.so.1", ctypes.RTLD_GLOBAL)
    relaxed = "fast-math unsafe-math-optimizations reciprocal-math no-signed-zeros approx-func"
    flags = [f"-f{name}" for name in (*relaxed.split(), "fp-contract=fast", "veclib=libmvec")]
    flags += ["-mreassociate", "-target-cpu", get_host_cpu_name()]
    sizes = [*(extent for argument in arguments for extent in np.shape(argument)), 0]
    flat = [jax.device_put(np.ravel(x).astype(float)) for x in (*arguments, sizes)]
    lengths = [1, *(flat[k].size for k in kernel.wrt)]
    options = {
        "out_shapes": [jax.core.ShapedArray([length], float) for length in lengths],
        "source": _enzyme_source(kernel, arguments),
        "argv": tuple(flags),
    }
    derivative = jax.jit(lambda *inputs: cpp_call(*inputs, **options))

    def call():
        results = jax.block_until_ready(derivative(*flat))
        return results[0], results[1:]

    return call


TOOLS = {"silad": with_silad, "C": with_c, "Enzyme": with_enzyme, "JAX": with_jax}


def installed() -> list[str]:
    found = {"C": shutil.which("g++"), "Enzyme": find_spec("enzyme_ad"), "JAX": find_spec("jax")}
    return [name for name in TOOLS if found.get(name, True)]
