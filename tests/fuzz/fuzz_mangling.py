"""Any text demangles or raises `ManglingError`.

python tests/fuzz/fuzz_mangling.py -max_total_time=60 -timeout=2 [CORPUS_DIRECTORY]
"""

import sys

import atheris

with atheris.instrument_imports(include=["sil_dialect"]):
    from sil_dialect.mangling.symbol import readable_name


def check(data: bytes) -> None:
    name = "$s" + data.decode("latin-1").removeprefix("$s")
    assert readable_name(name).encode()


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
