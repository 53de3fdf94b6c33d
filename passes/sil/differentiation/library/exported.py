"""
The witnesses that `_Differentiation` exports. Each is by all the parameters that have a tangent.
"""

import re
from dataclasses import replace

from sil_dialect.types import GenericSignature
from sil_dialect.types.cursor import Cursor
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.parser import TypeParser
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.differentiation.context.config import Config
from silad.passes.sil.differentiation.context.floats import ELEMENTARY, EXACT

_FLOAT = r"(?:S[df]|s7Float(?:16|80)V)"
_FLOATS = rf"(?:{_FLOAT}|S\d[df]|A\d?[BD]|_)+"
_MATH_MODULE = r"\$s(?:So|5Glibc|6Darwin)\d+"
_SIMD = r"\$ss4SIMDPsSF6ScalarRpzrlE"
_ARRAY = r"\$sSa16_DifferentiationAA14DifferentiableRzlE"

_OWN_TANGENT = "T : Differentiable, T == T.TangentVector"
_SIMD_TANGENT = "T : SIMD, T : Differentiable, T.TangentVector : SIMD"
_BINARY = "T.Scalar : BinaryFloatingPoint"

_SIGNATURES = {
    rf"\$s{_FLOAT}(?:1[psmd]oi|2[psmd]eoi|1sop)y\w+FZ": "",
    rf"\$s{_FLOAT}y{_FLOATS}cfC": "",
    rf"{_MATH_MODULE}(?:{ELEMENTARY}|{EXACT})y{_FLOATS}t?F(?:To)?": "",
    rf"{_MATH_MODULE}(?:{EXACT})yxx(?:_x+t)?SFRzlF"
    r"|\$sSFsE(?:10squareRootxyF|13addingProductyxx_xtF|7m(?:ax|in)imumyxx_xtFZ)": (
        f"<T where T : FloatingPoint, {_OWN_TANGENT}>"
    ),
    rf"{_ARRAY}0B4ViewV(?:4baseSayxGvg|yADyx_GSayxGcfC)"
    r"|\$s16_Differentiation17AnyDifferentiableVyACxcAA0C0RzlufC": "<T where T : Differentiable>",
    rf"{_ARRAY}(?:17differentiableMap|20differentiableReduce)\w+lF": (
        "<T where T : Differentiable><U where U : Differentiable>"
    ),
    r"\$s16_Differentiation13AnyDerivativeV1[ps]oiyA2C_ACtFZ": "",
    r"\$s16_Differentiation13AnyDerivativeVyACxc\w+lufC": f"<T where {_OWN_TANGENT}>",
    r"\$ss\dSIMD\d+VyxSici[gs]": (
        f"<T where T : BinaryFloatingPoint, T : SIMDScalar, {_OWN_TANGENT}>"
    ),
    rf"{_SIMD}1[md]oiyxx_xtFZ": f"<T where T : SIMD, {_OWN_TANGENT}, {_BINARY}>",
    rf"{_SIMD}1[md]oiyx(?:AD_x|x_AD)tFZ|\$ss4SIMDPsE9repeatingx6ScalarQz_tcfC": (
        f"<T where T : SIMD, {_OWN_TANGENT}, {_BINARY}, T.Scalar : Differentiable,"
        " T.Scalar == T.Scalar.TangentVector>"
    ),
    rf"{_SIMD}(?:1[ps]oiyxx_xtFZ|1sopyxxFZ)": (
        f"<T where {_SIMD_TANGENT}, {_BINARY}, T.TangentVector.Scalar : BinaryFloatingPoint>"
    ),
    rf"{_SIMD}1[ps]oiyx(?:AD_x|x_AD)tFZ": (
        f"<T where {_SIMD_TANGENT}, {_BINARY}, T.Scalar : Differentiable,"
        " T.Scalar.TangentVector : BinaryFloatingPoint,"
        " T.Scalar.TangentVector == T.TangentVector.Scalar>"
    ),
}
"""Patterns of mangled symbols, each with the generic signature of their witnesses."""


def widest_config(types: TypeContext, type: FunctionType) -> Config:
    body = types.body_type(type)

    def with_tangents(slots: tuple[Slot, ...]) -> tuple[int, ...]:
        return tuple(
            index
            for index, slot in enumerate(slots)
            if types.conforms(slot.type, "Differentiable", type.signature)
        )

    return Config(with_tangents(body.parameters), with_tangents(body.semantic_results))


def exported_witness(
    types: TypeContext, symbol: str, type: FunctionType
) -> tuple[Config, GenericSignature | None] | None:
    for pattern, spelling in _SIGNATURES.items():
        if re.fullmatch(pattern, symbol):
            signature = TypeParser(Cursor(spelling), types.lookup).signature()
            return widest_config(types, replace(type, signature=signature)), signature
    return None
