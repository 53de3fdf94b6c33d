"""Where silad's value or slope of a use is not that of swiftc's binary."""

import math
import os
from collections.abc import Iterator, Sequence
from unittest.mock import patch

import silad
from tests.differential.swift_toolchain.uses import POINT, Use, run_with_swiftc, source_of


def difference(function, value: float, slope: float) -> str | None:
    try:
        got_value, got_slope = silad.value_and_grad(function)(POINT)
    except silad.SiladError as error:
        return str(error)
    if not math.isclose(got_value, value, rel_tol=1e-12):
        return f"the value is {got_value}, not {value}"
    # Some uses compute with `Float`, whose differences are coarse.
    if not math.isclose(got_slope, slope, rel_tol=1e-3, abs_tol=1e-6):
        return f"the slope is {got_slope}, not {slope}"
    return None


def differences(uses: Sequence[Use]) -> Iterator[str]:
    expected = run_with_swiftc(uses)
    with patch.dict(os.environ, SILAD_CHECK_LEAKS="1"):
        module = silad.loads(source_of(uses), "swift")
        for number, use in enumerate(uses):
            if found := difference(module[f"use{number}"], *expected[number]):
                yield f"{use}\n  {found}"
