"""Checks a batch of random Swift functions against swiftc's binary, which runs them on duals."""

import json
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

import silad
from tests.random_programs import swift_generator, swift_pipelines
from tests.random_programs.mlir_check import CHECKPOINTS, LARGEST, agree, flat, load

HERE = Path(__file__).parent
PRELUDE = (HERE / "prelude.swift").read_text()
DOUBLE = "import Foundation\nimport _Differentiation\ntypealias Real = Double\n"
POINT = [0.61, -0.43, 0.27, -0.82, 0.95]
ARGUMENTS = (POINT[0], POINT[1], np.array(POINT[2:]))
DIRECTION = (0.3, -0.7, np.array([0.9, 0.2, -0.5]))


def run_on_duals(sources, folder):
    """For each numbered function: its value, the largest magnitude seen, and its gradient."""
    reports = "".join(f"report(f{number}, at: {POINT})\n" for number in sources)
    oracle, binary = Path(folder, "main.swift"), Path(folder, "oracle")
    text = (HERE / "dual.swift").read_text() + PRELUDE + "".join(sources.values()) + reports
    oracle.write_text(text)
    subprocess.run(["swiftc", "-suppress-warnings", oracle, "-o", binary], check=True)
    lines = subprocess.check_output([binary], text=True).splitlines()
    spelled = (line.replace("inf", "Infinity").replace("nan", "NaN") for line in lines)
    return dict(zip(sources, map(json.loads, spelled), strict=True))


class Batch:
    """One run of swiftc serves many functions."""

    stage = ("-emit-silgen",)

    def __init__(self, randoms, folder):
        self.early = [random.random() > 0.7 for random in randoms]
        self.optimize = [random.random() < 0.8 for random in randoms]
        self.forward = [random.random() < 0.25 for random in randoms]
        self.pipeline = [
            random.random() < 0.6 and not early for random, early in zip(randoms, self.early)
        ]
        self.options = [random.choice([{}] * 6 + CHECKPOINTS) for random in randoms]
        self.sources, self.expected, missing = {}, {}, range(len(randoms))
        while missing:
            drawn = {n: self.draw(randoms[n], n) for n in missing}
            self.sources |= drawn
            self.expected |= run_on_duals(drawn, folder)
            missing = [number for number in missing if self.expected[number][1] > LARGEST]
        Path(folder, "programs.swift").write_text(DOUBLE + PRELUDE + "".join(self.sources.values()))
        command = ["swiftc", *self.stage, "-parse-as-library", "-suppress-warnings"]
        command += ["-module-name", "main", "programs.swift"]
        self.sil = subprocess.check_output(command, cwd=folder, text=True)
        self._modules = {}

    def draw(self, random, number):
        if self.pipeline[number]:
            return swift_pipelines.generate(random, f"f{number}")
        return swift_generator.generate(random, f"f{number}", late=not self.early[number])

    def function(self, number, order, optimize):
        options = self.options[number] if order == "late" else {}
        key = order, optimize, *options.values()
        if key not in self._modules:
            self._modules[key] = load(self.sil, "sil", optimize, order=order, **options)
        return self._modules[key][f"f{number}"]

    def checks(self):
        return [partial(self.check, number) for number in self.sources]

    def check(self, number):
        try:
            late = self.check_order(number, "late", self.optimize[number])
            if self.pipeline[number] and not self.optimize[number]:
                optimized = self.check_order(number, "late", True)
                assert optimized[0] == late[0], "optimization changes the value"
                agree(optimized, late, self.expected[number][1], "optimized against not")
            if self.early[number]:
                early = self.check_order(number, "early", self.optimize[number])
                agree(early, late, self.expected[number][1], "early against late order")
        except Exception as error:
            error.add_note(f"optimized: {self.optimize[number]}, {self.options[number]}")
            error.add_note(self.sources[number])
            raise

    def check_order(self, number, order, optimize):
        """Gives the value, then the gradient."""
        value, largest, *gradient = self.expected[number]
        f = self.function(number, order, optimize)
        got_value, got = silad.value_and_grad(f, (0, 1, 2))(*ARGUMENTS)
        agree(got_value, value, largest, f"the value, in the {order} order")
        agree(flat(got), gradient, largest, f"the gradient, in the {order} order")
        if self.forward[number]:
            _, tangent = silad.jvp(f, ARGUMENTS, DIRECTION)
            agree(tangent, flat(got) @ flat(DIRECTION), largest, f"<v, Jw>, in the {order} order")
        return flat((got_value, *got))
