"""The types of a probe's arguments and results, and the values that it is run on."""

import math
import re
from dataclasses import dataclass
from itertools import product

import numpy as np

MOST_ROWS = 1500
_DTYPES = {
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}


@dataclass(frozen=True)
class Type:
    """An MLIR type in which `3?` is an unknown extent that turns out to be 3."""

    container: str
    extents: tuple[str, ...]
    element: str

    @staticmethod
    def parse(text):
        if match := re.fullmatch(r"(vector|tensor|memref)<((?:\d+\??x)*)(.*)>", text):
            return Type(match[1], tuple(match[2].split("x")[:-1]), match[3])
        return Type("", (), text)

    def __str__(self):
        extents = "".join("?x" if "?" in extent else f"{extent}x" for extent in self.extents)
        return f"{self.container}<{extents}{self.element}>" if self.container else self.element

    @property
    def shape(self):
        return tuple(int(extent.rstrip("?")) for extent in self.extents)

    @property
    def size(self):
        return math.prod(self.shape)

    @property
    def dtype(self):
        """Integers of any width are held as signed numbers of 64 bits."""
        return np.dtype(_DTYPES.get(self.element, np.int64))

    def holding(self, values):
        """An array of the values, rounded or wrapped to this type."""
        values = np.array(values).astype(self.dtype)
        spare = 64 - width(self.element) if self.dtype.kind == "i" else 0
        return values << spare >> spare if spare else values


def width(element):
    return 64 if element == "index" else int(element[1:])


def signed(number, bits):
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


def unsigned(number, bits):
    return number % (1 << bits)


def _float_edges(dtype):
    info = np.finfo(dtype)
    ends = [info.smallest_subnormal, info.tiny, info.max, np.sqrt(info.max) * 2, math.inf]
    whole = [1 / info.eps + 1, 2.0**31, 2.0**63, 127.5, np.log(info.max) + 0.25]
    small = [0, 1e-9, np.nextafter(dtype.type(0.5), 0), 0.5, 1, 1.5, 2, 2.5, 8, 10]
    sizes = [float(size) for size in (*ends, *whole, *small)]
    return [*sizes, *(-size for size in sizes), math.nan]


def edge_values(type):
    if type.dtype.kind == "f":
        return _float_edges(type.dtype)
    if type.dtype.kind == "c":
        info = np.finfo(type.dtype)
        parts = [0, -0.0, 1, -2.5, 1e-9, info.smallest_subnormal, info.max, -info.max]
        parts += [np.log(info.max) + 0.25, math.inf, -math.inf, math.nan]
        return [complex(re, im) for re, im in product(parts, parts)]
    bits = width(type.element)
    half = 1 << (bits - 1)
    numbers = (0, 1, -1, 2, -2, 3, 7, -7, bits - 1, bits, half, half + 1, half - 1, 2**53 + 1)
    return sorted({signed(number, bits) for number in (*numbers, 2**60 + 2**36 + 1)})


def _ordinary_values(type, random, count):
    if type.dtype.kind == "i":
        numbers = random.integers(-(2**63), 2**63, count) >> random.integers(0, 64, count)
        return [signed(int(number), width(type.element)) for number in numbers]
    re, im = random.normal(size=(2, count)) * 10 ** random.uniform(-1, 1.5, (2, count))
    return (re + 1j * im if type.dtype.kind == "c" else re).astype(type.dtype).tolist()


def lanewise(valid=lambda *_: True, edges=True):
    """For an op on each element: combinations of edge values, and others, where it is defined."""

    def draw(types, random):
        rows = list(product(*map(edge_values, types))) if edges else []
        rows = [rows[i] for i in random.permutation(len(rows))[:MOST_ROWS]]
        rows += zip(*(_ordinary_values(type, random, 100) for type in types))
        rows = [rows[i] for i in random.permutation(len(rows)) if valid(*rows[i])]
        lanes = max(type.size for type in types)
        rows = (rows * lanes)[: -(-len(rows) // lanes) * lanes]
        return [
            np.array(column, type.dtype).reshape(-1, *type.shape)
            for column, type in zip(zip(*rows), types)
        ]

    return draw


def _small_values(type, random):
    if type.dtype.kind == "i":
        return [signed(number, width(type.element)) for number in range(-9, 10)]
    quarters = np.arange(-12, 13) / 4
    return quarters + 1j * random.permutation(quarters) if type.dtype.kind == "c" else quarters


def arrays(edges=False, **choices):
    """
    Every combination of the `choices` for some scalar arguments. The others get edge values, or
    small ones whose sums and products are exact in any order.
    """

    def draw(types, random):
        rows = list(product(*choices.values()))
        rows *= -(-(40 if edges else 6) // len(rows))
        chosen = dict(zip(choices, zip(*rows)))
        columns = []
        for name, type in zip("abcdefgh", types):
            pool = edge_values(type) if edges else _small_values(type, random)
            drawn = random.choice(np.array(pool, type.dtype), (len(rows), *type.shape))
            columns.append(np.array(chosen.get(name, drawn), type.dtype))
        return columns

    return draw
