"""Each function in programs/ beside the same function in NumPy, and its finite differences."""

import re
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import silad
from silad.plans.steps import Pullback, Pushforward
from tests.long_runs import IS_LONG

PROGRAMS = Path(__file__).parent / "programs"
CASES = {}


def case(file, *shapes, kind=np.float64):
    """Registers an oracle under the name of its function, with the shapes of the arguments."""

    def register(oracle):
        CASES[f"{file}.{oracle.__name__}"] = oracle, shapes, kind
        return oracle

    return register


@case("linalg", (2, 3), (3, 4), (2, 4))
def matmul(a, b, c):
    return a @ b + c


@case("linalg", (3, 3), kind=np.float32)
def matmul_of_itself(a):
    return a @ a + a


@case("linalg", 4, 4, ())
def named(a, b, k):
    chosen = np.where([True, False, False, True], np.log(a + k), np.exp(b))
    return chosen * np.maximum(np.sqrt(a), b) - np.minimum(a, b)


@case("linalg", (2, 3), 3)
def rearranged(a, start):
    return start - 4 * np.sin(a).sum(axis=0)


@case("linalg", (2, 4), 2)
def row_products(a, start):
    return start * a.prod(axis=1)


@case("linalg", (2, 3), (), ())
def recurrence(a, s, k):
    for (_, j), x in np.ndenumerate(a):
        s = np.sin(s * x + k * j)
    return s


@case("linalg", (3, 4), 3, 4)
def extremes(a, rows, columns):
    return np.maximum(rows, (a * a).max(axis=1)), np.minimum(columns, (a * a).min(axis=0))


@case("linalg", 5)
def scans(a):
    sums = a.cumsum() * a
    return sums, sums[a.argmax()]


@case("linalg", (3, 3), 3)
def diagonal(a, v):
    np.fill_diagonal(a, np.fliplr(a).diagonal() * v)
    return a


@case("linalg", 3, 4)
def gather(table, w):
    return table[[2, 0, 2, 1]] * w


@case("linalg", (1, 2, 7, 5), (2, 2, 2, 2))
def convolve_and_pool(image, filter):
    patches = sliding_window_view(image, (2, 3), axis=(2, 3))[:, :, ::2, :, :, ::2]
    features = np.einsum("nchwij,fcij->nfhw", patches, filter)
    return sliding_window_view(features, (2, 3), axis=(2, 3)).max(axis=(4, 5))


@case("linalg", (3, 3), 3, ())
def buffers(a, v, k):
    return k + k * (v * np.sqrt(a * (k + a @ a)).prod(axis=0)).sum()


@case("linalg", (3, 3), 3)
def buffers_in_a_loop(w, x):
    for _ in range(3):
        x = np.sin(w @ x)
    return x[1]


@case("linalg", 5)
def overlapping(x):
    return x.prod()


@case("tensor", 3)
def through_buffers(x):
    return x * np.sin(x)


@case("tensor", (3, 4))
def slices(a):
    b = a.copy()
    b[0] = a[1] ** 2
    b[1:3, 1::2] = np.sin(a[::2, ::3])
    return b / a


@case("tensor", (2, 3))
def reshapes(a):
    return (np.exp(a) * a).reshape(3, 2)


@case("tensor", 2, ())
def assembled(a, k):
    return np.cos([0, k * k, k, *a, k * k, k * k, *a, 9 * k, 10 * k])


@case("tensor", 4, 4)
def elementwise(a, b):
    return np.maximum(a, b) ** b - a


@case("tensor", 5)
def running(a):
    t = a.copy()
    for i in range(1, len(a)):
        t[i] = np.sin(t[i - 1] * t[i] + a[i - 1])
    return t


@case("tensor", 3, 3)
def swapped(a, b):
    u, v = np.cos(b), a
    for i in range(4):
        u, v = u if i < 1 else v, {1: np.cos(b), 2: v}.get(i, u * v)
    return v, v


@case("tensor", 3, 3)
def shrunk(a, b):
    while a[0] > 0.1:
        a = a * np.tanh(b) / 2
    return a


@case("tensor", 3, 3)
def blocks(a, b):
    u, j = (np.sin(b), 1) if a[0] < b[0] else (np.exp(b), 0)
    if j:
        u[1] = a[0]
    for _ in range(j, 3):
        u = u * np.sin(b)
        u[1] = a[0]
    return u + u * np.sin(b)


@case("tensor", 4)
def recursive(a):
    return a[0] if len(a) == 1 else a[0] * recursive(np.sqrt(a[1:]))


@case("vector", 4, ())
def lanes(a, k):
    mixed = np.concatenate([np.maximum(a, k), a])[[7, 0, 0, 5]]
    a[1] = mixed[2]
    return np.sin(a) * mixed + k


@case("vector", 3, (), kind=np.float32)
def reductions(a, k):
    return (a.sum() + k) * a.prod() * a.max() + a.min()


@case("vector", (2, 3), 3)
def matrices(a, v):
    return (v * a + np.arange(1, 7).reshape(2, 3))[::-1] * a


@case("vector", 6, ())
def masked(x, k):
    tail = np.append(x[3:], k)
    x[1:5] = x[:4] * tail
    x[:3] = tail[:3]
    return x[2:].prod()


@case("vector", (3, 3), ())
def transfers(a, k):
    turned = np.pad(a, (0, 1), constant_values=k)[1:4, 1:3].T
    a[:2, 1:] = (turned * a[0])[:, :2]
    return a


@case("complex", (), (), kind=np.complex128)
def exponentials(z, w):
    return w * np.exp(z) * np.expm1(z) * np.log(z) * np.log(1 + z)


@case("complex", (), (), kind=np.complex128)
def roots(z, w):
    return w * np.sqrt(z) / np.sqrt(w) * z / abs(z) * np.conj(z) * -z


@case("complex", (), (), kind=np.complex128)
def circular(z, w):
    return w * np.sin(z) * np.cos(z) * np.tan(z) * np.tanh(z)


@case("complex", (), (), kind=np.complex128)
def binary(z, w):
    return (z**w + 1j * np.log((w + 1j * z) / np.sqrt(w * w + z * z))) / (w + 0.25 - 3j)


@case("complex", (), (), kind=np.complex128)
def polar(z, w):
    return (abs(z) + 1j * np.angle(w)) * (z.imag + 1j * w.real)


@case("complex", 3, (), kind=np.complex128)
def horner(p, z):
    total = z
    for i in range(len(p)):
        p[1] = total = total * z + p[i]
    return total


@case("complex", 2, kind=np.complex64)
def weighted(a):
    return ([1 + 2j, -0.5 + 0.25j] / a).sum()


@case("loops", 6)
def triangle(x):
    s = 1.0
    for i in range(0, len(x), 2):
        for j in range(max(0, i - 1), min(i + 3, len(x))):
            x[j] = s = np.sin(s * x[j] + x[min((j - 3) % 4 + (j - 3) // 4 - (-j // 9), 2)])
    return s


@case("loops", (2, 3))
def guarded(x):
    return np.exp(x[1, 2]) * x[1, 1]


@case("loops", (2, 4), ())
def parallel(x, k):
    return k * x[:, 1::2].prod(), x[:, 1::2].max() + k


@case("loops", (), ())
def switched(x, y):
    s = np.sin(np.sin(x) * y)
    return np.sin(s + x if x < y else s / y)


@case("memref", ())
def through_a_global(x):
    return x**2 + x**6


@case("memref", (2, 3))
def overlapping_views(m):
    flat = m.reshape(6)
    for to in (flat[1::2], flat[:3]):
        for i in range(3):
            to[i] *= np.sin(flat[i])
    return m


@case("memref", 4)
def double_buffered(x):
    for _ in range(3):
        x = np.sin(x * np.roll(x, -1))
    return x[0]


@case("memref", 2, 2)
def chosen_buffers(x, y):
    (x if x[0] < y[0] else y)[1] = x[0] * y[0]
    return 3 * x[1] * y[1]


@case("memref", ())
def short_lived(x):
    for _ in range(3):
        x = np.cos(x * x)
    return x


@case("memref", 3)
def bytes_and_casts(x):
    return x[1] * (x[0] + x[1])


@cache
def load(file):
    return silad.load(PROGRAMS / f"{file}.mlir")


def as_tuple(value):
    return value if isinstance(value, tuple) else (value,)


def flat(value):
    if isinstance(value, tuple | list):
        return np.concatenate([flat(part) for part in value])
    return np.ravel(value)


def shifted(point, direction, distance):
    if isinstance(point, tuple | list):
        return tuple(shifted(x, d, distance) for x, d in zip(point, direction))
    return point + distance * direction


class Trial:
    """A function of one case, and random numbers of its precision."""

    def __init__(self, name, seed):
        self.oracle, shapes, self.kind = CASES[name]
        file, function = name.split(".")
        self.function = load(file)[function]
        self.random = np.random.default_rng(seed)
        self.arguments = [self.like(np.zeros(shape, self.kind)) for shape in shapes]

    def like(self, model):
        if isinstance(model, tuple | list):
            return tuple(map(self.like, model))
        numbers = self.random.uniform(0.4, 1.4, np.shape(model))
        if np.iscomplexobj(model):
            numbers = (numbers - 0.9) * 3 + 1j * self.random.uniform(-1.5, 1.5, np.shape(model))
        return np.asarray(numbers, np.result_type(model))[()]

    def check(self, f, oracle, arguments, step, tolerance):
        """The value of `f`, and both modes along a random direction."""

        def close(got, want):
            scale = np.max(abs(flat(want)), initial=1)
            np.testing.assert_allclose(flat(got), flat(want), rtol=0, atol=tolerance * scale)

        def moved(distance):
            return flat(oracle(*shifted(arguments, along, np.float64(distance))))

        before, along = deepcopy(arguments), self.like(arguments)
        slope = (moved(step) - moved(-step)) / (2 * step)
        value, tangent = silad.jvp(f, arguments, along)
        close(value, moved(0))
        close(tangent, slope)
        value, pullback = silad.vjp(f, *arguments)
        close(value, moved(0))
        for seeds in (self.like(value), self.like(value)):
            close(
                np.vdot(flat(pullback(seeds)), flat(along)).real, np.vdot(flat(seeds), slope).real
            )
        np.testing.assert_equal(arguments, before)

    @property
    def is_single(self):
        return np.finfo(self.kind).bits == 32


@pytest.mark.parametrize("name", CASES)
def test_value_and_first_derivatives(name):
    # Enough seeds to take both sides of each comparison of two arguments.
    for seed in range(6):
        trial = Trial(name, seed)
        tolerance = 1e-4 if trial.is_single else 1e-6
        trial.check(trial.function, trial.oracle, trial.arguments, 1e-6, tolerance)


QUICK = ["tensor.running", "memref.short_lived"]


@pytest.mark.parametrize("inner", ["forward", "reverse"])
@pytest.mark.parametrize("name", CASES if IS_LONG else QUICK)
def test_second_derivatives(name, inner):
    """Against differences of the first derivative, which the test above vouches for."""
    trial = Trial(name, 0)
    every = tuple(range(len(trial.arguments)))
    if inner == "forward":
        step, more = Pushforward(every, with_value=False), trial.like(trial.arguments)
    else:
        step, more = Pullback(every), [trial.like(trial.function(*deepcopy(trial.arguments)))]
    first = silad.Function(silad.Function.recipe_of(trial.function).derive(step))
    rough = trial.is_single or name == "tensor.elementwise"
    trial.check(first, first, [*trial.arguments, *more], *((1e-3, 1e-2) if rough else (1e-6, 1e-6)))


UNUSUAL = re.findall(r"^func.func @(\w+)", (PROGRAMS / "unusual.mlir").read_text(), re.MULTILINE)


@pytest.mark.parametrize("name", UNUSUAL if IS_LONG else ["aliased_linalg"])
def test_unusual_programs_against_their_own_differences(name):
    f = load("unusual")[name]
    rough = {"eps": 1e-2, "rtol": 1e-2, "atol": 1e-3} if "single" in name else {}
    for x in ([0.5, 0.9, 0.7, 1.2], [1.2, 0.6, 0.8, 0.5]):
        silad.check_grads(f, [np.array(x)], order=2 if IS_LONG else 1, **rough)
        # Several directions in one sweep.
        np.testing.assert_allclose(silad.jacfwd(f)(x), silad.jacrev(f)(x), rtol=1e-6, atol=1e-12)
