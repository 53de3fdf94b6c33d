"""Prints the tables of docs/performance.md. Peers that are not installed are left out."""

import argparse
import shutil

from benchmarks.kernels import KERNELS

SECTIONS = ("kernels", "swift", "plugin", "features")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=[*SECTIONS, *KERNELS], action="append")
    parser.add_argument("--plot", metavar="FILE", help="draw the kernels' times; needs g++")
    options = parser.parse_args()
    if options.plot and not shutil.which("g++"):
        parser.error("the plot is relative to C, so it needs g++")
    chosen = options.only or SECTIONS
    if names := [name for name in KERNELS if name in chosen or "kernels" in chosen]:
        from benchmarks import compare_kernels

        runs = compare_kernels.measure(names)
        print(compare_kernels.report(runs), end="\n\n", flush=True)
        if options.plot:
            compare_kernels.plot(runs, options.plot)
    if "swift" in chosen and shutil.which("swiftc"):
        from benchmarks import compare_swift

        print(compare_swift.report(), end="\n\n", flush=True)
    elif "swift" in chosen:
        print("The Swift programs need swiftc.\n")
    if "plugin" in chosen and shutil.which("swift"):
        from benchmarks import compare_plugin

        print(compare_plugin.report(), end="\n\n", flush=True)
    elif "plugin" in chosen:
        print("The plugin needs swift.\n")
    if "features" in chosen:
        from benchmarks import features

        print(features.report())


if __name__ == "__main__":
    main()
