"""Checks random Swift functions whose derivatives our transform prints, and swiftc compiles."""

import json
from functools import partial
from pathlib import Path

from tests.random_programs import swift_generator
from tests.random_programs.mlir_check import LARGEST, agree, flat
from tests.random_programs.swift_check import DIRECTION, POINT, PRELUDE, run_on_duals
from tests.swiftc.pipeline import run_program

HEAD = "import Glibc\nimport _Differentiation\ntypealias Real = Double\n"
REPORT = f"""
/// The value, the derivative along a direction, and the gradient twice from one pullback.
func report(_ f: @differentiable(reverse) (Real, Real, [Real]) -> Real) {{
  let x = {POINT[0]}, y = {POINT[1]}, a = {POINT[2:]}
  let (value, back) = valueWithPullback(at: x, y, a, of: f)
  let direction = [Real].TangentVector({DIRECTION[2].tolist()})
  var numbers = [value, differential(at: x, y, a, of: f)({DIRECTION[0]}, {DIRECTION[1]}, direction)]
  for (dx, dy, da) in [back(1), back(1), gradient(at: x, y, a, of: f)] {{
    numbers += [dx, dy] + (da.base.isEmpty ? [0, 0, 0] : da.base)
  }}
  print(numbers)
}}
"""


class Batch:
    """One binary serves many functions."""

    def __init__(self, randoms, folder):
        self.sources, self.expected, missing = {}, {}, range(len(randoms))
        while missing:
            drawn = {n: swift_generator.generate(randoms[n], f"f{n}", late=False) for n in missing}
            self.sources |= drawn
            self.expected |= run_on_duals(drawn, folder)
            missing = [number for number in missing if self.expected[number][1] > LARGEST]
        reports = "".join(f"report(f{number})\n" for number in self.sources)
        program = Path(folder, "programs.swift")
        program.write_text(HEAD + PRELUDE + REPORT + "".join(self.sources.values()) + reports)
        printed = run_program(program).replace("inf", "Infinity").replace("nan", "NaN")
        self.found = dict(zip(self.sources, map(json.loads, printed.splitlines()), strict=True))

    def checks(self):
        return [partial(self.check, number) for number in self.sources]

    def check(self, number):
        value, largest, *gradient = self.expected[number]
        got_value, tangent, *gradients = self.found[number]
        try:
            agree(got_value, value, largest, "the value")
            agree(gradients, gradient * 3, largest, "the gradients")
            agree(tangent, flat(DIRECTION) @ gradient, largest, "the differential")
        except AssertionError as error:
            error.add_note(self.sources[number])
            raise
