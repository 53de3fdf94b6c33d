"""
Derivatives of library functions that `_Differentiation` does not export, or whose exported ones
fail on a zero tangent. A module gets its own copy of those that it uses.

They are written in `derivatives.swift`. `python -m tests.swiftc.supplied` makes `derivatives.sil`.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import FuncOp, functions_of
from sil_dialect.text.reader import read_sil
from silad.passes.sil.differentiation.context.config import Part
from silad.passes.sil.differentiation.context.library import COALESCE
from silad.passes.sil.differentiation.context.state import TransformState

SIL_FILE = Path(__file__).with_name("derivatives.sil")

_GLIBC = r"\$s(?:5Glibc|6Darwin)"

_NAMES = {
    "array_get": r"\$sSayxSicig",
    "array_repeating": r"\$sSa9repeating5countSayxGx_SitcfC",
    "array_set": r"\$sSayxSicis",
    "array_append": r"\$sSa6appendyyxnF",
    "array_concatenate": r"\$sSa1poiySayxGAB_ABtFZ",
    "array_extend": r"\$sSa2peoiyySayxGz_ABtFZ",
    "reduce": r"\$sSa16_Differentiation\w+E20differentiableReduce\w+lF",
    "swap": r"\$ss4swapyyxz_xzt(?:Ri_z)?lF",
    "abs": rf"\$ss3absyxxSLRzs13SignedNumericRzlF|{_GLIBC}4fabsyxxSFRzlF",
    "max": r"\$ss3maxyxx_xtSLRzlF",
    "min": r"\$ss3minyxx_xtSLRzlF",
    "max_comparable": r"\$ss3maxyxx_xtSLRzlF",
    "min_comparable": r"\$ss3minyxx_xtSLRzlF",
    "coalesce": COALESCE,
    "erase_derivative": r"\$s16_Differentiation13AnyDerivativeVyACxc\w+lufC",
    "erase_differentiable": r"\$s16_Differentiation17AnyDifferentiableVyACxc\w+lufC",
    "rounded": r"\$sSFsE7roundedxyF",
    "rounded_by_rule": r"\$sSFsE7roundedyxs25FloatingPointRoundingRuleOF",
    "simd_sum": r"\$ss4SIMDPsSF6ScalarRpzrlE3sumADyF",
    r"simd_set_\1": r"\$ss\dSIMD(\d+)VyxSicis",
    r"simd_repeating_\1_\2": r"\$ss\dSIMD(\d+)Vs(S[df])RszrlE9repeating\w+cfC",
    "square_root": r"\$sSFsE10squareRootxyF",
    "adding_product": r"\$sSFsE13addingProductyxx_xtF",
    "maximum": r"\$sSFsE7maximumyxx_xtFZ",
    "minimum": r"\$sSFsE7minimumyxx_xtFZ",
    r"\1": rf"{_GLIBC}\d(fmod|remainder)yxx_xtSFRzlF",
    r"\1_double": r"\$sSo\d(fmod|remainder)yS2d_SdtFTo",
    "magnitude_double": r"\$sSd9magnitudeSdvg|\$sSo4fabsyS2dFTo|fabs",
    "magnitude_float": r"\$sSf9magnitudeSfvg",
    "negate_double": r"\$sSd6negateyyF",
    "negate_float": r"\$sSf6negateyyF",
    "atan2_double": r"\$sSo5atan2yS2d_SdtFTo|atan2",
    "atan2_float": rf"{_GLIBC}5atan2yS2f_SftF",
    "hypot_double": r"\$sSo5hypotyS2d_SdtFTo|hypot",
    "hypot_float": rf"{_GLIBC}5hypotyS2f_SftF",
    "cbrt_double": r"\$sSo4cbrtyS2dFTo|cbrt",
    "cbrt_float": rf"{_GLIBC}4cbrtyS2fF",
}
"""The name of each JVP and VJP, and a pattern of the symbols whose derivatives they are."""


@cache
def _functions() -> dict[str, FuncOp]:
    return dict(functions_of(read_sil(SIL_FILE.read_text("utf-8"), SIL_FILE.name)))


def supplied_derivatives(symbol: str, part: Part) -> Iterator[FuncOp]:
    """The one with the most requirements comes first."""
    for name, pattern in _NAMES.items():
        if found := re.fullmatch(pattern, symbol):
            for kind in (part, "both"):
                if function := _functions().get(f"silad_{kind}_{found.expand(name)}"):
                    yield function


def copy_into_module(state: TransformState, function: FuncOp) -> FuncOp:
    """With all that it refers to, unless the module has a function of that name."""
    name = function.sym_name.data
    if name not in state.functions:
        function.load()
        state.functions[name] = copy = function.clone()
        state.add(copy)
        for op in copy.body.walk():
            if isinstance(op, FunctionRefOp):
                copy_into_module(state, _functions()[op.callee.string_value()])
    return state.functions[name]
