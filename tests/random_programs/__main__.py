"""
The long run: `python -m tests.random_programs mlir 20000`, or `swift 1000`.

Program `n` comes from seed `n`. On a failure, Hypothesis looks for a smallest failing program.
"""

import argparse
import random
import tempfile

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.random_programs.mlir_check import Case
from tests.random_programs.swift_check import Batch

BATCH = 50


def check_mlir(randoms):
    for source in randoms:
        case = Case(source)
        try:
            case.check()
        except Exception as error:
            error.add_note(f"differentiating by {case.wrt}:\n{case.text}")
            raise


def check_swift(randoms):
    with tempfile.TemporaryDirectory() as folder:
        batch = Batch(randoms, folder)
        for number in range(len(randoms)):
            batch.check(number)


def shrink(check, examples):
    @settings(max_examples=examples, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.randoms(use_true_random=False))
    def search(source):
        check([source])

    search()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=("mlir", "swift"))
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--no-shrink", action="store_true")
    options = parser.parse_args()
    check = check_mlir if options.language == "mlir" else check_swift
    seeds = range(options.first, options.first + options.count)
    for start in range(0, options.count, BATCH):
        try:
            check([random.Random(seed) for seed in seeds[start : start + BATCH]])
        except Exception:
            print(f"a failure among seeds {seeds[start : start + BATCH]}", flush=True)
            if not options.no_shrink:
                shrink(check, start + 10 * BATCH)
            raise
        print(f"{min(start + BATCH, options.count)} passed in a row", flush=True)


main()
