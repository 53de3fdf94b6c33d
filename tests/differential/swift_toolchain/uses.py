"""
Uses of the library, one to a line of `uses.txt`, as functions of one number.

swiftc's binary gives each value, and by central differences each slope.
"""

import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.differential.swift_library.programs import expressions

HERE = Path(__file__).parent
POINT, STEP = 1.234375, 2.0**-9
"""`Float` holds these exactly."""

_ARRAY = "let a = [x, 2 * x * x, -x, 0.5, 3 * x, x + 3]"


@dataclass(frozen=True)
class Use:
    line: int
    code: str
    head: str = ""
    argument: str = ""

    def __str__(self) -> str:
        return f"uses.txt:{self.line} {self.argument and f'({self.argument}) '}{self.code}"

    def function(self, name: str) -> str:
        statements, _, terms = self.code.rpartition(" => ")
        sums = [f"total += ({term}) as Double" for term in expressions(terms)]
        code = "; ".join(filter(None, [statements, "var total = 0.0", *sums, "return total"]))
        generic = ""
        if self.head:
            generic = f"func generic_{name}{self.head} {{ {code} }}; "
            code = f"return generic_{name}({self.argument})"
        return f"{generic}public func {name}(_ x: Double) -> Double {{ {_ARRAY}; {code} }}"


def read_uses() -> Iterator[Use]:
    head, arguments = "", [""]
    for number, line in enumerate((HERE / "uses.txt").read_text("utf-8").splitlines(), 1):
        if section := re.fullmatch(r"\[(<.*?)?\](?: for (.*))?", line):
            head, arguments = section[1] or "", (section[2] or "").split(" | ")
        elif line and not line.startswith("#"):
            yield from (Use(number, line, head, argument) for argument in arguments)


def source_of(uses: Sequence[Use]) -> str:
    """The functions are `use0`, `use1` and so on."""
    functions = (use.function(f"use{number}") for number, use in enumerate(uses))
    return "\n".join([(HERE / "prelude.swift").read_text("utf-8"), *functions, ""])


def run_with_swiftc(uses: Sequence[Use]) -> list[tuple[float, float]]:
    """The value and the slope of each."""
    points = [POINT + steps * STEP for steps in (0, 1, -1, 2, -2)]
    calls = (f"print({points}.map(use{number}))\n" for number in range(len(uses)))
    with TemporaryDirectory() as folder:
        Path(folder, "main.swift").write_text(source_of(uses) + "".join(calls), "utf-8")
        flags = ["-suppress-warnings", "-diagnostic-style", "llvm"]
        subprocess.run(["swiftc", *flags, "main.swift", "-o", "uses"], cwd=folder, check=True)
        printed = subprocess.check_output([Path(folder, "uses")], text=True)
    rows = (map(float, line.strip("[]").split(",")) for line in printed.splitlines())
    return [
        (at, (8 * (up - down) - (up2 - down2)) / (12 * STEP)) for at, up, down, up2, down2 in rows
    ]
