"""A derivative copies between tensors and buffers element by element."""

from ad_dialect.expansions.bufferization import BUFFERIZATION
from passes.rules.expanded import attach_expansions

attach_expansions(BUFFERIZATION)
