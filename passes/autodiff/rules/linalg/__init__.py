"""
Rules for `linalg`: the derivative of a structured op is a few more, on tensors or on memrefs.

The engine finds a dialect's rules by importing its name, so this package imports them.
"""

from silad.passes.autodiff.rules.linalg import rule

__all__ = ["rule"]
