"""Checks a batch of random Swift functions against swiftc's binary, which runs them on duals."""

import json
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

import silad
from tests.random_programs.mlir_check import LARGEST, TOLERANCE, flat, load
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
        self.forward = [random.random() < 0.25 for random in randoms]
        text = PRELUDE + "".join(self.sources)
        reports = "".join(f"report(f{number}, at: {POINT})\n" for number in range(len(randoms)))
        oracle, binary = Path(folder, "main.swift"), Path(folder, "oracle")
        oracle.write_text((HERE / "dual.swift").read_text() + text + reports)
        subprocess.run(["swiftc", "-suppress-warnings", oracle, "-o", binary], check=True)
        self.expected = list(map(json.loads, subprocess.check_output([binary]).splitlines()))
        Path(folder, "programs.swift").write_text(DOUBLE + text)
        command = ["swiftc", "-emit-silgen", "-parse-as-library", "-suppress-warnings"]
        command += ["-module-name", "main", "programs.swift"]
        self.sil = subprocess.check_output(command, cwd=folder, text=True)
        self._modules = {}

    def function(self, number, order):
        key = order, self.optimize[number]
        if key not in self._modules:
            self._modules[key] = load(self.sil, "sil", self.optimize[number], order=order)
        return self._modules[key][f"f{number}"]

    def checks(self):
        return [partial(self.check, number) for number in range(len(self.sources))]

    def check(self, number):
        value, largest, *gradient = self.expected[number]

        def agree(got, want, what):
            bound = TOLERANCE * largest**2 if largest < LARGEST else np.inf
            message = f"{what} of\n{self.sources[number]}"
            np.testing.assert_allclose(got, want, rtol=0, atol=bound, err_msg=message)

        gradients = []
        for order in ("late", "early") if self.early[number] else ("late",):
            f = self.function(number, order)
            got_value, got = silad.value_and_grad(f, (0, 1, 2))(*ARGUMENTS)
            agree(got_value, value, f"the value, in the {order} order,")
            agree(flat(got), gradient, f"the gradient, in the {order} order,")
            gradients.append(flat(got))
            agree(gradients[-1], gradients[0], "early against late order")
            if self.forward[number]:
                _, tangent = silad.jvp(f, ARGUMENTS, DIRECTION)
                agree(tangent, flat(got) @ flat(DIRECTION), f"<v, Jw>, in the {order} order,")
