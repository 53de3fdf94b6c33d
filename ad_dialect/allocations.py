"""Attributes on the ops that allocate a buffer."""

ZEROED = "ad.zeroed"
"""A unit attribute on an allocation or a `tensor.empty` whose cells start as zeros."""

KEPT = "ad.kept"
"""A unit attribute on a `memref.alloc` that may be left for the end of the call to free."""
