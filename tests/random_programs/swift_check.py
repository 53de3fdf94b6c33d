"""Checks a batch of random Swift functions against swiftc's binary, which runs them on duals."""

import json
import subprocess
from pathlib import Path

import numpy as np

import silad
from tests.random_programs.mlir_check import LARGEST, TOLERANCE, flat, switches
from tests.random_programs.swift_generator import generate

HERE = Path(__file__).parent
PRELUDE = (HERE / "prelude.swift").read_text()
DOUBLE = "import Foundation\nimport _Differentiation\ntypealias Real = Double\n"
POINT = [0.61, -0.43, 0.27, -0.82, 0.95]
ARGUMENTS = (POINT[0], POINT[1], np.array(POINT[2:]))
DIRECTION = (0.3, -0.7, np.array([0.9, 0.2, -0.5]))


class Batch:
    """One run of swiftc serves many functions."""

    def __init__(self, randoms, folder):
        self.early = [random.random() > 0.7 for random in randoms]
        self.optimize = [random.random() < 0.8 for random in randoms]
        self.sources = [
            generate(random, f"f{number}", late=not early)
            for number, (random, early) in enumerate(zip(randoms, self.early))
        ]
        text = PRELUDE + "".join(self.sources)
        reports = "".join(f"report(f{number}, at: {POINT})\n" for number in range(len(randoms)))
        oracle, binary = Path(folder, "main.swift"), Path(folder, "oracle")
        oracle.write_text((HERE / "dual.swift").read_text() + text + reports)
        subprocess.run(["swiftc", "-suppress-warnings", oracle, "-o", binary], check=True)
        self.expected = list(map(json.loads, subprocess.check_output([binary]).splitlines()))
        self.path = Path(folder, "programs.sil")
        Path(folder, "programs.swift").write_text(DOUBLE + text)
        command = ["swiftc", "-emit-silgen", "-parse-as-library", "-suppress-warnings"]
        command += ["-module-name", "main", "programs.swift", "-o", self.path]
        subprocess.run(command, check=True, cwd=folder)
        self._modules = {}

    def function(self, number, order):
        key = order, self.optimize[number]
        if key not in self._modules:
            with switches(SILAD_NO_OPTIMIZE=not key[1]):
                self._modules[key] = silad.load(self.path, order=order)
        return self._modules[key][f"f{number}"]

    def check(self, number):
        value, largest, *gradient = self.expected[number]

        def agree(got, want, what):
            bound = TOLERANCE * largest**2 if largest < LARGEST else np.inf
            message = f"{what} of\n{self.sources[number]}"
            np.testing.assert_allclose(got, want, rtol=0, atol=bound, err_msg=message)

        for order in ("late", "early") if self.early[number] else ("late",):
            f = self.function(number, order)
            got_value, got = silad.value_and_grad(f, (0, 1, 2))(*ARGUMENTS)
            agree(got_value, value, f"the value, in the {order} order,")
            agree(flat(got), gradient, f"the gradient, in the {order} order,")
            if number % 4 == 0:
                _, tangent = silad.jvp(f, ARGUMENTS, DIRECTION)
                agree(tangent, flat(got) @ flat(DIRECTION), f"<v, Jw>, in the {order} order,")
