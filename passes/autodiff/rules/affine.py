"""A derivative of `affine` ops is made of `scf` and `memref` ops."""

from silad.passes.autodiff.rules.expanded import attach_expansions
from silad.passes.expansions.affine import AFFINE

attach_expansions(AFFINE)
