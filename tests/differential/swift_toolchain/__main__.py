"""Compares the uses of the library with swiftc's binary, and lists those that differ."""

import argparse
import re
import sys

from tests.differential.swift_toolchain.comparison import differences
from tests.differential.swift_toolchain.uses import read_uses


def main() -> int:
    parser = argparse.ArgumentParser("python -m tests.differential.swift_toolchain", None, __doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for a use's line or code")
    options = parser.parse_args()
    uses = [use for use in read_uses() if re.search(options.only, str(use))]
    failures = 0
    for difference in differences(uses):
        failures += 1
        print(difference, flush=True)
    print(f"{len(uses)} uses, {failures} differ")
    return int(bool(failures))


sys.exit(main())
