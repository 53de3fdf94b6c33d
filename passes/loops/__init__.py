"""Passes that reshape loops for registers, caches and threads."""
