"""Whether a run of `xdsl-opt` uses anything of ours. One that does not is xDSL's alone."""

import os
import re
from argparse import Namespace

from silad.driver.registry import DIALECTS, FRONTENDS, PASSES, TARGETS

_OUR_OP = rf'(?m)^(?:\xef\xbb\xbf)?[ \t]*+(?:%[^=\n]*+=[ \t]*+)?"?(?:{"|".join(DIALECTS)})\.'
"""At the start of a line, after a byte order mark or the op's results."""


def _name(spec: str) -> str:
    """Also of a spec that is malformed."""
    return re.split(r"[^\w-]", spec.strip())[0]


def frontend_of(options: Namespace) -> str:
    if options.frontend:
        return _name(options.frontend)
    if options.input_file is None:
        return "mlir"
    return os.path.splitext(options.input_file)[1].removeprefix(".")


def names_us(options: Namespace) -> bool:
    """By its passes, its target, its frontend or the suffix of its input."""
    passes = map(_name, options.passes.split(","))
    return (
        frontend_of(options) in FRONTENDS
        or _name(options.target) in TARGETS
        or not PASSES.keys().isdisjoint(passes)
    )


def has_our_ops(mlir: bytes) -> bool:
    return re.search(_OUR_OP.encode(), mlir) is not None
