"""Times silad beside its peers: `python -m benchmarks`."""
