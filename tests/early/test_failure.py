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
