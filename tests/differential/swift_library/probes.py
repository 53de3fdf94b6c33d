"""
The probes: lines of Swift in `probes/*.txt`, which both compilers run on the same inputs.

A probe is `expressions` or `statements => expressions`, and may go on in indented lines. What it
prints is compared, and so is whether it traps. `see(value)` prints a value and gives it back, which
shows how often and in what order a closure is called.

- The variables of `inputs.py` are its inputs. `I` is any integer type, `F` any real one.
- Words between backticks are alternatives, each of which makes a probe of its own.
- A line `NAME = words` names alternatives, for use between backticks.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tests.differential.swift_library.inputs import FLOAT_TYPES, INTEGER_TYPES, VARIABLES

FOLDER = Path(__file__).parent / "probes"


@dataclass(frozen=True)
class Probe:
    origin: str
    code: str
    integer: str
    real: str

    @property
    def variables(self) -> list[str]:
        return [name for name in VARIABLES if _mentions(self.code, name)]

    def __str__(self) -> str:
        types = (("Iij", "I", self.integer), ("Fxyz", "F", self.real))
        used = [f"{name} = {type}" for signs, name, type in types if _mentions(self.code, signs)]
        return "  ".join([f"{self.origin}:", self.code, *used])


def _mentions(code: str, letters: str) -> bool:
    """As a word that is not a member's name."""
    return re.search(rf"(?<![\w%\\])(?<![^.]\.)[{letters}](?!\w)", code) is not None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    text = path.read_text("utf-8")
    for match in re.finditer(r"^[^#\s].*(\n +.*)*", text, re.MULTILINE):
        yield text.count("\n", 0, match.start()) + 1, " ".join(match[0].split())


def _covering(choices: list[list[str]], random: Random) -> Iterator[tuple[str, ...]]:
    """As few combinations as use every alternative."""
    shuffled = [itertools.cycle(random.sample(words, len(words))) for words in choices]
    for _ in range(max(map(len, choices), default=1)):
        yield tuple(map(next, shuffled))


def read_probes(random: Random, exhaustive: bool = False) -> list[Probe]:
    """Every alternative of every line, or if `exhaustive` all their combinations at all types."""
    probes: list[Probe] = []
    for path in sorted(FOLDER.glob("*.txt")):
        named: dict[str, list[str]] = {}
        for number, line in _lines(path):
            if definition := re.fullmatch(r"([A-Z_]{2,}) = (.*)", line):
                named[definition[1]] = _alternatives(definition[2], named)
            else:
                probes += _expand(f"{path.name}:{number}", line, named, random, exhaustive)
    return probes


def _alternatives(words: str, named: dict[str, list[str]]) -> list[str]:
    return [each for word in words.split() for each in named.get(word, [word])]


def _expand(
    origin: str, line: str, named: dict[str, list[str]], random: Random, exhaustive: bool
) -> Iterator[Probe]:
    parts = line.split("`")
    choices = [_alternatives(words, named) for words in parts[1::2]]
    for chosen in itertools.product(*choices) if exhaustive else _covering(choices, random):
        parts[1::2] = chosen
        code = "".join(parts)
        integers = list(INTEGER_TYPES) if _mentions(code, "Iij") else ["Int"]
        reals = list(FLOAT_TYPES) if _mentions(code, "Fxyz") else ["Double"]
        types = list(itertools.product(integers, reals))
        for integer, real in types if exhaustive else [random.choice(types)]:
            yield Probe(origin, code, integer, real)
