"""Arrays, ranges and views, and the algorithms of `Sequence` and `Collection`."""
