"""`python -m tests.differential.mlir_ops [PATTERN]` runs every probe, or those that match."""

import argparse
import re
import sys

from tests.differential.mlir_ops import upstream
from tests.differential.mlir_ops.check import faults
from tests.differential.mlir_ops.derivatives import slope_faults
from tests.differential.mlir_ops.probes import PROBES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="sought in a probe's text")
    parser.add_argument("--seed", type=int, default=0, help="of the first pass")
    parser.add_argument("--passes", type=int, default=1, help="each with other arguments")
    parser.add_argument("--slopes", action="store_true", help="check both modes instead")
    options = parser.parse_args()
    if upstream.MLIR_OPT is None:
        parser.error("needs mlir-opt-19")
    probes = [probe for probe in PROBES if re.search(options.pattern, str(probe))]
    found = 0
    for seed in range(options.seed, options.seed + options.passes):
        for fault in slope_faults(probes) if options.slopes else faults(probes, seed):
            found += 1
            print(f"seed {seed}: {fault}", flush=True)
    print(f"{len(probes)} probes, {found} faults")
    return bool(found)


sys.exit(main())
