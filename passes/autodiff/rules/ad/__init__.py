"""Derivatives of derivative code, which derivatives of higher order need."""

from silad.passes.autodiff.rules.ad import tangents, tape

__all__ = ["tangents", "tape"]
