"""The part of the API that needs xDSL. It is imported only when the cache misses."""
