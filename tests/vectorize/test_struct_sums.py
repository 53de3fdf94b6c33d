"""Loops whose reverse adds to the fields of structs that are found by an index."""

import numpy as np
import pytest

import silad

SOURCE = """
func.func @f(%table: memref<?xTYPE>, %rows: memref<?xindex>) -> TYPE {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %width = arith.constant 9 : index
  %zero = arith.constant 0.0 : TYPE
  %count = memref.dim %rows, %c0 : memref<?xindex>
  %sum = scf.for %i = %c0 to %count step %c1 iter_args(%total = %zero) -> TYPE {
    %row = memref.load %rows[%i] : memref<?xindex>
    %start = arith.muli %row, %width : index
    %p0 = arith.constant 1.0 : TYPE
FIELDS
    %next = arith.addf %total, %pLAST : TYPE
    scf.yield %next : TYPE
  }
  return %sum : TYPE
}
"""
FIELD = """
    %offset{n} = arith.constant {field} : index
    %at{n} = arith.addi %start, %offset{n} : index
    %x{n} = memref.load %table[%at{n}] : memref<?xTYPE>
    %s{n} = math.sqrt %x{n} : TYPE
    %p{next} = arith.mulf %p{n}, %s{n} : TYPE
"""


@pytest.mark.parametrize(
    ("type", "fields"), [("f64", (0, 1, 2, 3, 4, 5, 6)), ("f32", (8, 1, 2, 4, 7, 5))]
)
def test_iterations_may_share_a_struct(type: str, fields: tuple[int, ...]):
    body = "".join(FIELD.format(n=n, next=n + 1, field=field) for n, field in enumerate(fields))
    source = SOURCE.replace("FIELDS", body).replace("LAST", str(len(fields))).replace("TYPE", type)
    gradient = silad.grad(silad.loads(source, "mlir", check_bounds=False, fastmath=True)["f"])
    assert "vector.shuffle" in gradient.ir("optimized")
    random = np.random.default_rng(0)
    table = random.uniform(1, 2, (5, 9)).astype(np.float64 if type == "f64" else np.float32)
    for count in (0, 1, 37):
        rows = random.integers(0, 5, count)
        chosen = table[:, fields]
        expected = np.zeros_like(table)
        slopes = np.sqrt(chosen.prod(axis=1, keepdims=True)) / (2 * chosen)
        expected[:, fields] = np.bincount(rows, minlength=5)[:, None] * slopes
        assert gradient(table.ravel(), rows) == pytest.approx(expected.ravel(), rel=1e-5)
