"""
What the Python API and the command line share.

An `Origin` is an input with its settings, and a `Catalog` finds its functions by name. A `Recipe`
is one of those, or a derivative. It takes its code from the cache, or else from the `Unit`, which
holds the input as IR and is the first to import xDSL.
"""
