"""Expected names are those in the output of `swiftc -emit-sil`."""

import pytest

from sil_dialect.mangling.parser import parse
from sil_dialect.mangling.writer import Writer
from sil_dialect.text.reader import read_sil
from silad.passes.sil.symbols import public_symbols

TYPE = "$@convention(thin) <T> (@in_guaranteed T, Int) -> @out T"


@pytest.mark.parametrize(
    ("original", "requirements", "suffix"),
    [
        ("plain", "T : Differentiable", "16_Differentiation14DifferentiableRzl"),
        ("$s4main4concyxxlF", "T == Double", "SdRszl"),
        ("$s4main2idyxx16_Differentiation14DifferentiableRzlF", "T : Differentiable", "AcDRzl"),
        (
            "$s4main2tvyxx_SayxGtlF",
            "T : Differentiable, T.TangentVector == Double",
            "16_Differentiation14DifferentiableRzSd13TangentVectorRtzl",
        ),
        (
            "$s4main4sameyxx_xtSFRzlF",
            "T == T.TangentVector, T : Differentiable, T : FloatingPoint",
            "SFRz16_Differentiation14DifferentiableRz13TangentVectorAcDPQzRszl",
        ),
    ],
)
def test_generic_signature(original: str, requirements: str, suffix: str):
    text = f"""
    sil_differentiability_witness [reverse] [parameters 0] [results 0] \
<T where {requirements}> @{original} : {TYPE} {{\n}}
    sil @{original} : {TYPE}
    """.replace("\n    ", "\n")
    assert f"{original}{suffix}TJrSUpSr" in public_symbols(read_sil(text, "names.sil"))


@pytest.mark.parametrize(
    "thunk",
    [
        "$sS2dIgyd_S2dIegnr_TR",
        "$sS4dIegyd_Igydo_S2dxq_Ri_zRi0_zRi__Ri0__r0_lyS2dIsegnr_Iegnro_TR",
        "$sSd4main1WV2InV13TangentVectorVySf_Sd_GIegnr_SdAHIegyd_TR",
        "$s13TangentVector16_Differentiation14DifferentiablePQzSaA2bCRzlE0D4ViewVyAE_GIegno_AeHIegno_AbCRzlTR",
        "$sS3dIegydd_TJSpSSpSrSUP",
    ],
)
def test_types_of_a_thunk_are_written_as_they_were_read(thunk: str):
    tree, writer = parse(thunk), Writer()
    writer.write(*tree.children)
    assert writer.finish(tree.text) == thunk
