"""Prints the tables of docs/performance.md. Peers that are not installed are left out."""

import argparse
import shutil
from importlib import import_module
from importlib.util import find_spec

from benchmarks.kernels import KERNELS

# The module whose `report` makes each table, and the program or package that it needs.
SECTIONS = {
    "swift": ("compare_swift", "swiftc"),
    "programs": ("compare_programs", "swiftc"),
    "plugin": ("compare_plugin", "swift"),
    "models": ("compare_models", "jax"),
    "products": ("products", "numpy"),
    "features": ("features", "numpy"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=["kernels", *SECTIONS, *KERNELS], action="append")
    parser.add_argument("--plot", metavar="FILE", help="draw the kernels' times; needs g++")
    options = parser.parse_args()
    if options.plot and not shutil.which("g++"):
        parser.error("the plot is relative to C, so it needs g++")
    chosen = options.only or ["kernels", *SECTIONS]
    if names := [name for name in KERNELS if name in chosen or "kernels" in chosen]:
        from benchmarks import compare_kernels

        runs = compare_kernels.measure(names)
        print(compare_kernels.report(runs), end="\n\n", flush=True)
        if options.plot:
            compare_kernels.plot(runs, options.plot)
    for section, (module, needed) in SECTIONS.items():
        if section not in chosen:
            continue
        if shutil.which(needed) or find_spec(needed):
            print(import_module(f"benchmarks.{module}").report(), end="\n\n", flush=True)
        else:
            print(f"The table of {section} needs {needed}.\n")


if __name__ == "__main__":
    main()
