"""Transparent functions that each call the one before twice."""

import pytest
from xdsl.context import Context

import silad
from sil_dialect.ops.calls import ApplyOp
from sil_dialect.text.reader import read_sil
from silad.passes.sil.mandatory_inlining import MandatoryInliningPass

TYPE = "$@convention(thin) () -> ()"


def doubling(first: str, levels: int):
    functions = "".join(
        f"""
        sil [transparent] [ossa] @f{level + 1} : {TYPE} {{
        bb0:
          %0 = function_ref @f{level} : {TYPE}
          %1 = apply %0() : {TYPE}
          %2 = apply %0() : {TYPE}
          return %2
        }}
        """
        for level in range(levels)
    )
    return read_sil(first + functions, "doubling.sil")


def test_too_much_is_refused_before_any_is_inlined():
    module = doubling(f"sil @f0 : {TYPE}", 30)
    with pytest.raises(silad.CompileError, match="more than 200000 instructions"):
        MandatoryInliningPass().apply(Context(), module)


def test_what_follows_a_call_that_never_returns_does_not_count():
    module = doubling(f"sil [transparent] [ossa] @f0 : {TYPE} {{\nbb0:\n  unreachable\n}}", 30)
    MandatoryInliningPass().apply(Context(), module)
    assert not any(isinstance(op, ApplyOp) for op in module.walk())
