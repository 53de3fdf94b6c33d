"""
Shows that the random programs find faults: plants each in a copy of the source, and runs them.

    python -m tests.random_programs.planted_faults
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("ad_dialect", "sil_dialect", "mlir_dialects", "passes", "lowering", "silad", "tests")

# What goes wrong, the language that must notice, the file, and the text before and after.
FAULTS = [
    (
        "a wrong sign",
        "mlir",
        "passes/autodiff/rules/arith.py",
        "Slope(-lin.primal(op.result)",
        "Slope(lin.primal(op.result)",
    ),
    (
        "a store keeps its adjoint",
        "mlir",
        "passes/autodiff/engine/simple_rules.py",
        "tr.emit.insert(clear)",
        "clear.erase()",
    ),
    (
        "overwritten memory is read again",
        "mlir",
        "passes/autodiff/engine/overwrites.py",
        "if is_written and not self._cell_stays(access, start):",
        "if False:",
    ),
    (
        "a select of buffers takes the wrong shadow",
        "mlir",
        "passes/autodiff/rules/arith.py",
        "lin.copy_of(op, lin.primal, [1, 2]).results[0]",
        "lin.tangent(op.lhs)",
    ),
    (
        "a recurrence is reversed forwards",
        "mlir",
        "passes/autodiff/rules/scf/counted_loops.py",
        "if forwards:",
        "if True:",
    ),
    (
        "a strided loop loses its last trip",
        "mlir",
        "passes/analysis/loops.py",
        "round_up=True",
        "round_up=False",
    ),
    (
        "a join forgets its edge",
        "mlir",
        "passes/autodiff/rules/scf/graphs.py",
        ".constant(tag, i32)",
        ".constant(0, i32)",
    ),
    (
        "a callee's writes do not make its call active",
        "mlir",
        "passes/autodiff/engine/activity.py",
        "effects.append(call.op)",
        "pass",
    ),
    (
        "a buffer is sunk although it is read first",
        "mlir",
        "passes/autodiff/derive/scratch_buffers.py",
        "if overwrites_first(inside[first], allocation, first) else found",
        "",
    ),
    (
        "a local shadow leaks",
        "mlir",
        "passes/autodiff/rules/memref.py",
        "lin.in_reverse(lambda tr: _free(tr.emit, shadow))",
        "pass",
    ),
    (
        "a vector load counts as one cell",
        "mlir",
        "passes/autodiff/rules/scf/loop_analysis.py",
        "            touched = _single_cell(other.op)",
        "            touched = _single_cell(other.op) or written",
    ),
    (
        "a narrowed counter counts as different in each iteration",
        "mlir",
        "passes/analysis/polynomial.py",
        "is_wide(op.results[0]) or integers.never_wraps(op)",
        "True",
    ),
    (
        "the two sides of a copy count as apart",
        "mlir",
        "passes/expansions/overlapping.py",
        "if overlaps.may_be_same(source, target):",
        "if False:",
    ),
    (
        "copying an array drops its adjoints",
        "swift",
        "passes/autodiff/rules/rt.py",
        "emit.insert(rt.StoreOp(total, source, read))",
        "pass",
    ),
    (
        "an array counts as unique after it is shared",
        "swift",
        "passes/analysis/effects.py",
        "self.writes.add(MemoryArea(COUNT, op.object))",
        "pass",
    ),
    (
        "the early order keeps the adjoint of what is overwritten",
        "swift",
        "passes/sil/differentiation/linear/linear_maps.py",
        "self._clear(source)",
        "pass",
    ),
]


def catcher(language, file, before, after):
    with tempfile.TemporaryDirectory() as folder:
        for package in PACKAGES:
            shutil.copytree(ROOT / package, Path(folder, package), symlinks=True)
        text = (ROOT / file).read_text()
        Path(folder, file).write_text(text.replace(before, after))
        command = [sys.executable, "-m", "tests.random_programs", language, "1000", "--no-shrink"]
        environment = {**os.environ, "PYTHONPATH": folder}
        run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if failed := re.search(r"^(seed \d+) fails", run.stdout, re.MULTILINE):
        return failed[1]
    return "a crash" if run.returncode < 0 else None


def main(words):
    """Plants the faults whose names have all of these words."""
    missed = 0
    for name, *fault in FAULTS:
        if not all(word in name for word in words):
            continue
        caught = catcher(*fault)
        print(f"{name}: " + (f"caught by {caught}" if caught else "MISSED"), flush=True)
        missed += not caught
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
