"""A derivative of `affine` ops is made of `scf` and `memref` ops."""

from ad_dialect.expansions.affine import AFFINE
from passes.rules.expanded import attach_expansions

attach_expansions(AFFINE)
