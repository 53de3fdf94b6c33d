"""Derivatives of derivative code, which derivatives of higher order need."""

from silad.passes.autodiff.rules.ad import segments, tangents, tape

__all__ = ["segments", "tangents", "tape"]
