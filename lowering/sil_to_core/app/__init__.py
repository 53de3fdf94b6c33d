"""Derivatives that a Swift app calls through a shim."""
