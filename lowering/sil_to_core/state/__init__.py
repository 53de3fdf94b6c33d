"""Globals, which Swift keeps from one call to the next and the runtime does not."""
