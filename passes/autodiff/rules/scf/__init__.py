"""Derivatives of the `scf` dialect. A structured op's derivative is the same kind of op."""

from silad.passes.autodiff.rules.scf import conditionals, counted_loops, graphs, while_loops

__all__ = ["conditionals", "counted_loops", "graphs", "while_loops"]
