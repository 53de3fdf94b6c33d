"""
The long run: `python -m tests.random_programs mlir 20000`, or `swift 1000`.

Program `n` comes from seed `n`. On a failure, Hypothesis looks for a smallest failing program.
"""

import argparse
import random
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.random_programs.mlir_check import Case
from tests.random_programs.swift_check import Batch

BATCH = 50
THREADS = 3
"""Enough for LLVM and swiftc to work on one program while Python lowers the next."""


def mlir_checks(randoms):
    return [Case(source).check for source in randoms]


def swift_checks(randoms):
    with tempfile.TemporaryDirectory() as folder:
        return Batch(randoms, folder).checks()


def failure(check):
    try:
        check()
    except Exception:
        return traceback.format_exc()


def shrink(checks, examples):
    @settings(max_examples=examples, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.randoms(use_true_random=False))
    def search(source):
        checks([source])[0]()

    search()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=("mlir", "swift"))
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--no-shrink", action="store_true")
    parser.add_argument("--keep-going", action="store_true", help="report every failure")
    options = parser.parse_args()
    checks = mlir_checks if options.language == "mlir" else swift_checks
    seeds, in_a_row = range(options.first, options.first + options.count), 0
    sys.setswitchinterval(1e-4)  # Each call into LLVM has to win the GIL back.
    with ThreadPoolExecutor(THREADS) as pool:
        for start in range(0, options.count, BATCH):
            batch = seeds[start : start + BATCH]
            reports = pool.map(failure, checks([random.Random(seed) for seed in batch]))
            for seed, report in zip(batch, list(reports)):
                in_a_row = 0 if report else in_a_row + 1
                if report:
                    print(f"seed {seed} fails:\n{report}", flush=True)
            if in_a_row < start + len(batch) and not options.keep_going:
                if not options.no_shrink:
                    shrink(checks, start + 10 * BATCH)
                break
            print(f"{in_a_row} passed in a row, up to seed {batch[-1]}", flush=True)
    return in_a_row < options.count


sys.exit(main())
