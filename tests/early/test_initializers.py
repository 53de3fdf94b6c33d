"""Partly initialized values are destroyed as in the program that swiftc builds."""

import subprocess
import sys
from itertools import groupby
from pathlib import Path

from tests.marks import needs_swiftc

SOURCE = Path(__file__).with_name("initializers.swift")


def deaths(*command: str | Path) -> list[list[int]]:
    """Between markers, sorted: Swift leaves open the order in which the parts of a value die."""
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [sorted(ids) for _, ids in groupby(map(int, output.split()), lambda id: id < 0)]


@needs_swiftc
def test_same_objects_die(tmp_path: Path):
    subprocess.run(["swiftc", SOURCE, "-o", tmp_path / "program"], check=True, capture_output=True)
    assert deaths(sys.executable, "-m", "silad", "run", SOURCE) == deaths(tmp_path / "program")
