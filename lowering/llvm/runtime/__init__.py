"""The runtime, emitted as IR into each module that uses it."""
