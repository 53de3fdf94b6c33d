"""
The long run: `python -m tests.random_programs mlir 20000`, `swift 1000`, `swiftc 200`, `jax 1000`
or `jacobians 1000`; or `canonical 200` and `optimized 200`, for `swiftc -emit-sil [-O]`.

Program `n` comes from seed `n`. On a failure, Hypothesis looks for a smallest failing program.
"""

import argparse
import random
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.random_programs import canonical_check, swiftc_check
from tests.random_programs.mlir_check import Case
from tests.random_programs.swift_check import Batch

BATCH = 50
THREADS = 3
"""Enough for LLVM and swiftc to work on one program while Python lowers the next."""


def mlir_checks(randoms):
    return [Case(source).check for source in randoms]


def swift_checks(batch, randoms):
    with tempfile.TemporaryDirectory() as folder:
        return batch(randoms, folder).checks()


def jax_checks(randoms):
    import jax

    from tests.random_programs import jax_check

    jax.clear_caches()
    return [jax_check.Case(source).check for source in randoms]


def jacobian_checks(randoms):
    import jax

    from tests.random_programs import jacobian_check

    jax.clear_caches()
    return [jacobian_check.Case(source).check for source in randoms]


CHECKS = {
    "mlir": mlir_checks,
    "swift": partial(swift_checks, Batch),
    "swiftc": partial(swift_checks, swiftc_check.Batch),
    "canonical": partial(swift_checks, canonical_check.Canonical),
    "optimized": partial(swift_checks, canonical_check.Optimized),
    "jax": jax_checks,
    "jacobians": jacobian_checks,
}


def failure(check):
    try:
        check()
    except Exception:
        return traceback.format_exc()


def reports(checks, seeds):
    """For each seed in turn, its failure or `None`. The next batch is made while one runs."""
    pool, running = ThreadPoolExecutor(THREADS), ()
    try:
        for start in range(0, len(seeds), BATCH):
            batch = checks([random.Random(seed) for seed in seeds[start : start + BATCH]])
            earlier, running = running, pool.map(failure, batch)
            yield from earlier
        yield from running
    finally:
        pool.shutdown(cancel_futures=True)


def shrink(checks, examples):
    @settings(max_examples=examples, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.randoms(use_true_random=False))
    def search(source):
        checks([source])[0]()

    search()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=CHECKS)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--no-shrink", action="store_true")
    parser.add_argument("--keep-going", action="store_true", help="report every failure")
    options = parser.parse_args()
    checks = CHECKS[options.language]
    seeds, in_a_row = range(options.first, options.first + options.count), 0
    sys.setswitchinterval(1e-4)  # Each call into LLVM has to win the GIL back.
    with closing(reports(checks, seeds)) as found:
        for count, (seed, report) in enumerate(zip(seeds, found), 1):
            in_a_row = 0 if report else in_a_row + 1
            if report:
                print(f"seed {seed} fails:\n{report}", flush=True)
                if not options.keep_going:
                    break
            elif count % BATCH == 0 or count == len(seeds):
                print(f"{in_a_row} passed in a row, up to seed {seed}", flush=True)
    if in_a_row < len(seeds) and not (options.keep_going or options.no_shrink):
        shrink(checks, count + 10 * BATCH)
    return in_a_row < len(seeds)


sys.exit(main())
