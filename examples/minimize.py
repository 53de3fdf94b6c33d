"""Finds the minimum of Rosenbrock's function with SciPy's Newton method."""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize

import silad

f = silad.load(Path(__file__).with_name("rosenbrock.mlir"))["rosenbrock"]
result = minimize(
    silad.value_and_grad(f),
    np.zeros(5),
    jac=True,
    hessp=lambda x, v: silad.hvp(f, [x], [v]),
    method="trust-ncg",
)
print(result.x.round(3))
