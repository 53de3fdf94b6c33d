"""Any text gives IR or a positioned error, and IR that verifies prints as text that reads back.

python tests/fuzz/fuzz_sil.py -max_total_time=60 -timeout=5 [CORPUS_DIRECTORY]
"""

import random
import re
import sys
from pathlib import Path

import atheris
from xdsl.utils.exceptions import VerifyException

with atheris.instrument_imports(include=["sil_dialect"]):
    from ad_dialect.errors import CompileError
    from sil_dialect.text.module_printer import print_sil
    from sil_dialect.text.reader import read_sil

FOLDER = Path(__file__).parents[1] / "filecheck/sil_dialect"
SAMPLE = (FOLDER / "instructions.sil").read_text("utf-8")
NAMESAKES = re.sub(r"//.*\n", "", (FOLDER / "namesakes.sil").read_text("utf-8"))
DECLARATIONS = SAMPLE[SAMPLE.index("sil_stage") : SAMPLE.index("sil_global")]
DEFINITIONS = re.split(r"\n\n(?=sil)", SAMPLE[SAMPLE.index("sil_global") :])
TOKEN = re.compile(r"[%@#$]?\w+|\s+|.")
TOKENS = sorted(set(TOKEN.findall(SAMPLE + NAMESAKES)))


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Mostly edits tokens, because random bytes seldom get past the first line."""
    chance = random.Random(seed)
    if len(data) < 100 or chance.random() < 0.3:
        data = chance.choice((DECLARATIONS + chance.choice(DEFINITIONS), NAMESAKES)).encode()
    if chance.random() < 0.2:
        return atheris.Mutate(data, max_size)
    tokens = TOKEN.findall(data.decode(errors="replace"))
    index = chance.randrange(len(tokens))
    alike = [token for token in TOKENS if token[0] == tokens[index][0]] or TOKENS
    choices = chance.choice((TOKENS, alike, alike))
    tokens[index : index + chance.randrange(3)] = chance.choices(choices, k=chance.randrange(3))
    return "".join(tokens).encode()[:max_size]


def check(data: bytes) -> None:
    try:
        module = read_sil(data.decode(errors="replace"), "input.sil", lazy=False)
    except CompileError as error:
        if not re.match(r"input\.sil:\d+:\d+: error: ", str(error)):
            raise
        return
    try:
        module.verify()
    except VerifyException:
        return
    read_sil(print_sil(module), lazy=False)


if __name__ == "__main__":
    atheris.Setup([*sys.argv, "-max_len=8192", "-len_control=0"], check, custom_mutator=mutate)
    atheris.Fuzz()
