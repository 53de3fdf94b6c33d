import pytest

import silad

PRELUDE = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f64
"""


@pytest.fixture
def function():
    """Loads a body that leaves its result in `%r`. `!m` is a row of numbers."""

    def load(parameters, body, helpers="", **options):
        text = f"""!m = memref<?xf64>
        {helpers}
        func.func @f({parameters}) -> f64 {{ {PRELUDE} {body}
          return %r : f64
        }}"""
        return silad.loads(text, "mlir", **options)["f"]

    return load
