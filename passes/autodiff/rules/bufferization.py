"""A derivative copies between tensors and buffers element by element."""

from silad.passes.autodiff.rules.expanded import attach_expansions
from silad.passes.expansions.bufferization import BUFFERIZATION

attach_expansions(BUFFERIZATION)
