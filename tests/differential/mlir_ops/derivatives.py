"""Both modes on a probe's arguments of type `f64`, against central differences."""

import os
from unittest import mock

import numpy as np

import silad
from tests.differential.mlir_ops.batch import BUFFERS, WORDS, Batch
from tests.differential.mlir_ops.check import BATCH_SIZE, draw, each_outcome

_STEP = 1e-6


def is_differentiable(probe):
    sides = (probe.arguments, probe.results)
    return probe.is_smooth and all(any(type.element == "f64" for type in side) for side in sides)


def _as_function(batch):
    """`@outputs` takes the three buffers of arguments, and gives that of the `f64` results."""
    names = {buffer: f"%{'_'.join(buffer)}" for buffer in BUFFERS}
    parameters = ", ".join(f"{names[b]}: {batch.types[b]}" for b in BUFFERS[:3])
    outputs = "\n".join(f"{names[b]} = memref.alloca() : {batch.types[b]}" for b in BUFFERS[3:])
    buffer = batch.types["out", "f64"]
    tensor = buffer.replace("memref", "tensor")
    return f"""{batch.text()}
    func.func @outputs({parameters}) -> {tensor} {{
      {outputs}
      func.call @batch({", ".join(names.values())}) : ({", ".join(batch.types.values())}) -> ()
      %all = bufferization.to_tensor %out_f64 : {buffer}
      return %all : {tensor}
    }}"""


def _check(trials):
    """One row of each trial, with numbers in general position, so that none is at a kink."""
    batch, random = Batch([trial.first(1) for trial in trials]), np.random.default_rng(0)
    x, *others = (batch.filled()["in", word] for word in WORDS)
    x, direction = random.normal(size=(2, len(x)))
    with mock.patch.dict(os.environ, SILAD_CACHE="off", SILAD_CHECK_LEAKS="1"):
        outputs = silad.loads(_as_function(batch), "mlir")["outputs"]
        _, tangent = silad.jvp(outputs, (x, *others), (direction, None, None))
        _, pullback = silad.vjp(outputs, x, *others)
        ahead, behind = (outputs(x + step * direction, *others) for step in (_STEP, -_STEP))
    difference = (ahead - behind) / (2 * _STEP)
    defined = np.isfinite(difference)
    seed = random.normal(size=len(tangent)) * defined
    if not np.allclose(tangent[defined], difference[defined], rtol=1e-5, atol=1e-6):
        raise silad.SiladError("forward mode differs from central differences")
    if not np.isclose(np.nansum(pullback(seed)[0] * direction), seed[defined] @ tangent[defined]):
        raise silad.SiladError("reverse mode differs from forward mode")
    return [None] * len(trials)


def slope_faults(probes):
    trials = [draw(probe, seed=0) for probe in probes if is_differentiable(probe)]
    for start in range(0, len(trials), BATCH_SIZE):
        for trial, error in each_outcome(_check, trials[start : start + BATCH_SIZE]).items():
            if error:
                yield f"{trial.probe}\n  {error}"
