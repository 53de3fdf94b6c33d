"""Expected names are those of `swift demangle`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sil_dialect.mangling.symbol import SymbolKind, demangle, readable_name, try_demangle
from sil_dialect.mangling.tree import ManglingError

NAMES = {
    "$s4main5ModelV4lossyS2dF": (SymbolKind.FUNCTION, "Model.loss(_:)"),
    "$s4main1f1x_Sd_SiSdtF": None,
    "$sSayxSiciM": (SymbolKind.MODIFY, "Array.subscript(_:).modify"),
    "$sSayxSicir": (SymbolKind.READ, "Array.subscript(_:).read"),
    "$sSa5countSivg": (SymbolKind.GETTER, "Array.count.getter"),
    "$sSd1poiyS2d_SdtFZ": (SymbolKind.FUNCTION, "Double.+(_:_:)"),
    "$sSd22_builtinIntegerLiteralSdBI_tcfC": (
        SymbolKind.INIT,
        "Double.init(_builtinIntegerLiteral:)",
    ),
    "$ss5print_9separator10terminatoryypd_S2StFfA1_": (
        SymbolKind.DEFAULT_ARGUMENT,
        "default argument 2 of print(_:separator:terminator:)",
    ),
    "$s4main1fyS2dFS2dcfU0_": (SymbolKind.CLOSURE, "closure #2 in f(_:)"),
    "$s4main1fyyF1gL_yyF": (SymbolKind.FUNCTION, "g() in f()"),
    "$s4main1CCfD": (SymbolKind.DEALLOCATING_DEINIT, "C.__deallocating_deinit"),
    "$s4main1CCACycfc": (SymbolKind.NONALLOCATING_INIT, "C.init()"),
    "$s4main1fyS2dFTJrSpSr": (SymbolKind.VJP, "reverse-mode derivative of f(_:)"),
    "$sS2dIegyd_S2dIegnr_TR": (SymbolKind.REABSTRACTION_THUNK, "reabstraction thunk"),
    "$s4main1SVAA1PA2aDP1fyyFTW": (
        SymbolKind.PROTOCOL_WITNESS,
        "protocol witness for P.f() in conformance S",
    ),
    "$s4main1g_WZ": (SymbolKind.GLOBAL_INITIALIZER, "one-time initialization function for g"),
    "$s4main0012vergenza_JFayyF": (SymbolKind.FUNCTION, "vergüenza()"),
    "$s4main007p_qcaDcoiyS2i_SitF": (SymbolKind.FUNCTION, "«+»(_:_:)"),
    "$s9AbcDefGHI02Myac1_B0yyF": (SymbolKind.FUNCTION, "MyAbcGHI_Def()"),
    "$s4main1f33_0123456789ABCDEF0123456789ABCDEFLLyyF": (SymbolKind.FUNCTION, "f()"),
}


@pytest.mark.parametrize("mangled", NAMES)
def test_kind_and_name(mangled: str):
    symbol = try_demangle(mangled)
    assert (symbol and (symbol.kind, symbol.name)) == NAMES[mangled]


def test_operator_in_an_extension():
    symbol = demangle("$sSd4mainE1sopyS2dFZ")
    assert (symbol.module, symbol.context_module, symbol.context) == ("main", "Swift", ("Double",))
    assert (symbol.base_name, symbol.fixity, symbol.labels) == ("-", "prefix", ("_",))
    assert symbol.is_static


def test_unmangled_names_are_readable_as_they_are():
    assert readable_name("cos") == "cos"


@pytest.mark.parametrize(
    "name",
    [
        "",
        "$s",
        "$s99main",
        "$s4mainAZ",
        "$s4main004ZZZZyyF",
        "$s4mainé",
        "$sS999999999d",
        "$sSd" + "Sg" * 5000,
        "$s" + "y" * 100_000,
        # Each level doubles the tree.
        "$sSdSg" + "".join(f"A{level}_A{level}tSg" for level in "ABCDEFGHIJKLMNOPQRSTUVWXY"),
    ],
    ids=lambda name: name[:20],
)
def test_malformed(name: str):
    with pytest.raises(ManglingError):
        demangle(name)


@settings(deadline=None, derandomize=True, max_examples=200)
@given(st.sampled_from(list(NAMES)), st.sampled_from(list(NAMES)), st.data())
def test_spliced_names_give_a_name_or_none(head: str, tail: str, data: st.DataObject):
    cut = data.draw(st.integers(2, len(head)))
    assert readable_name(head[:cut] + tail[data.draw(st.integers(2, len(tail))) :])


def test_parameter_types():
    symbol = demangle("$s4main1fyySaySdG_AA5ModelVzSiSgS2fcSSdtF")
    expected = ("[Double]", "inout Model", "Int?", "(Float) -> Float", "String...")
    assert symbol.parameter_types == expected
