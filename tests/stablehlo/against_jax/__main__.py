"""`python -m tests.stablehlo.against_jax [PATTERN]` compares each probe with JAX."""

import re
import sys
import time

from tests.stablehlo.against_jax import arithmetic, attributes, structure
from tests.stablehlo.against_jax.comparison import compare


def main(pattern: str = "") -> int:
    failures = 0
    for probe in (*arithmetic.PROBES, *structure.PROBES, *attributes.PROBES):
        if not re.search(pattern, probe.name):
            continue
        start = time.process_time()
        try:
            compare(probe)
            print(f"ok   {probe.name} ({time.process_time() - start:.1f} s)", flush=True)
        except Exception as error:
            failures += 1
            print(f"FAIL {probe.name}: {type(error).__name__}: {error}", flush=True)
    return 1 if failures else 0


sys.exit(main(*sys.argv[1:]))
