"""The patterns that answer requests, in the order in which they are tried."""

from xdsl.pattern_rewriter import RewritePattern

from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.differentiation.patterns import (
    conversions,
    currying,
    linear_bundles,
    references,
    thunks,
)


def answering_patterns(state: TransformState) -> list[RewritePattern]:
    """Each may assume that those before it did not match."""
    return [
        # For a `DerivativeRequest`:
        currying.ThunkCurriedFunction(state),
        references.ExtractFromBundle(state),
        linear_bundles.DeriveFromLinearBundle(state),
        references.ReferenceWitness(state),
        references.LookUpMethodDerivative(state),
        references.RefuseOpaqueFunction(state),
        # For a `ConversionRequest`:
        conversions.ReapplyPartialApply(state),
        thunks.ThunkThinSubsetParameters(state),
        conversions.ReapplyThinToThick(state),
        thunks.ThunkSubsetParameters(state),
        thunks.ThunkReabstraction(state),
        conversions.ReapplyConvertFunction(state),
        conversions.ReapplyEscapeToNoescape(state),
        conversions.UseConvertedDerivative(state),
        # For a `LinearMapRequest`:
        thunks.ConvertLinearMap(state),
        thunks.ThunkLinearMap(state),
    ]
