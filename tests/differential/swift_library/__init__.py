"""The model of Swift's library against swiftc's binary. `probes.py` says how to add to it."""
