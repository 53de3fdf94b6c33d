"""Atomic updates of one cell from several threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import silad

COUNT = 1_000_001


@pytest.mark.parametrize(
    ("kind", "type", "operand", "start", "final"),
    [
        ("addf", "f64", 1.0, np.float64(0), 3.0 * COUNT),
        ("mulf", "f32", -1.0, np.float32(2), -2.0),
        ("addi", "i16", 1, np.int16(0), np.int64(3 * COUNT).astype(np.int16)),
        ("muli", "i32", 3, np.int32(1), np.int64(pow(3, 3 * COUNT, 2**32)).astype(np.int32)),
    ],
)
def test_no_update_is_lost(kind, type, operand, start, final):
    source = f"""func.func @f(%cell: memref<1x{type}>, %value: {type}, %n: index) {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      scf.for %i = %zero to %n step %one {{
        %old = memref.atomic_rmw {kind} %value, %cell[%zero] : ({type}, memref<1x{type}>) -> {type}
      }}
      return
    }}"""
    f, cell = silad.loads(source, "mlir")["f"], np.array([start])
    f(cell, operand, 0)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda _: f(cell, operand, COUNT), range(3)))
    assert cell[0] == final
