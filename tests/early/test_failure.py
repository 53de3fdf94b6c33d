from pathlib import Path

import pytest

from ad_dialect.errors import NotDifferentiableError
from sil_dialect.text.reader import read_sil
from silad.passes.sil.differentiation.transform import differentiate_sil

DIAGNOSTICS = Path(__file__).parents[1] / "filecheck/passes/sil/differentiation/diagnostics.sil"


def test_a_failed_run_leaves_the_module_as_it_was():
    module = read_sil(DIAGNOSTICS.read_text("utf-8"), DIAGNOSTICS.name, lazy=False)
    before = str(module)
    with pytest.raises(NotDifferentiableError):
        differentiate_sil(module)
    assert str(module) == before


OPAQUE_BUNDLE = """
sil [ossa] @opaque : $@convention(thin) (@owned @callee_guaranteed (Double) -> Double) -> () {
bb0(%0 : @owned $@callee_guaranteed (Double) -> Double):
  %1 = differentiable_function [parameters 0] [results 0] %0
  destroy_value %1
  %2 = tuple ()
  return %2
}
"""


@pytest.mark.parametrize(
    "pattern", ["mend_pullback", "thunk_curried_function", "thunk_subset_parameters"]
)
def test_a_refused_request_undoes_what_other_patterns_did(pattern: str):
    text = (DIAGNOSTICS.parent / "patterns" / f"{pattern}.sil").read_text("utf-8")
    module = read_sil(text + OPAQUE_BUNDLE, "mixed.sil", lazy=False)
    before = str(module)
    with pytest.raises(NotDifferentiableError, match="this function value is opaque"):
        differentiate_sil(module)
    assert str(module) == before
