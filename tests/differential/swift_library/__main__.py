"""Runs the probes, and lists the differences and the functions that no probe reaches."""

import argparse
import re
import sys
from random import Random

from tests.differential.swift_library.comparison import differences, recording, unreached
from tests.differential.swift_library.probes import read_probes

_PROBES_PER_FILE = 1000


def main() -> int:
    parser = argparse.ArgumentParser("python -m tests.differential.swift_library", None, __doc__)
    parser.add_argument("only", nargs="?", help="a pattern for a probe's file, line or code")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--inputs", type=int, default=150, help="the most for one probe")
    parser.add_argument(
        "--exhaustive", action="store_true", help="every combination of alternatives and types"
    )
    options = parser.parse_args()
    random = Random(options.seed)
    probes = read_probes(random, options.exhaustive)
    probes = [probe for probe in probes if re.search(options.only or "", str(probe))]
    failures = 0
    with recording() as reached:
        for first in range(0, len(probes), _PROBES_PER_FILE):
            some = probes[first : first + _PROBES_PER_FILE]
            for difference in differences(some, options.inputs, random):
                failures += 1
                print(difference, flush=True)
    missed = [] if options.only else unreached(reached)
    for name in missed:
        print(f"no probe reaches {name}")
    print(f"{len(probes)} probes, {failures} differ")
    return int(bool(failures or missed))


sys.exit(main())
