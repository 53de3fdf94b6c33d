"""The ways in which a transpose gets to run."""

import json
from functools import cached_property

import numpy as np

import silad
from tests.swiftc.pipeline import FRONTEND, differentiated, output_of
from tests.transposes.maps import C, program

ROUTES = ["late", "early", "printed", "swiftc"]
V, W = np.array([1.0, 10.0]), np.array([3.0, -700.0])


def check(numbers, matrix):
    image, transposed = np.split(np.array(numbers), [len(matrix)])
    np.testing.assert_allclose(image, np.array(matrix) @ W, rtol=1e-12, atol=1e-9)
    np.testing.assert_allclose(transposed, np.array(matrix).T @ V, rtol=1e-12, atol=1e-9)
    np.testing.assert_allclose(V @ image, transposed @ W, rtol=1e-12, atol=1e-9)


def raw_sil(source):
    raw = source.with_suffix(".sil")
    flags = ["-emit-silgen", "-enable-builtin-module", "-module-name", "main"]
    output_of(*FRONTEND, *flags, source, "-o", raw)
    return raw


def printed(raw, folder):
    (done := folder / "printed.sil").write_text(differentiated(raw))
    return done


def binary_output(sil):
    binary = sil.with_suffix("")
    output_of("swiftc", "-module-name", "main", "-Xfrontend", "-sil-verify-all", sil, "-o", binary)
    return output_of(binary)


class Program:
    def __init__(self, maps, folder):
        self.names, self.folder, self._modules = list(maps), folder, {}
        arguments = ", ".join(map(str, [*V, *W, C]))
        calls = "".join(f"print({name}Map({arguments}))\n" for name in maps)
        (source := folder / "main.swift").write_text(program(maps) + calls)
        self.raw = raw_sil(source)

    @cached_property
    def printed(self):
        return printed(self.raw, self.folder)

    @cached_property
    def _lines(self):
        return dict(zip(self.names, binary_output(self.printed).splitlines(), strict=True))

    def run(self, route, name):
        if route == "swiftc":
            return json.loads(self._lines[name])
        if route not in self._modules:
            path = self.printed if route == "printed" else self.raw
            self._modules[route] = silad.load(path, order="early" if route == "early" else "late")
        return self._modules[route][f"{name}Map"](*V, *W, C)
