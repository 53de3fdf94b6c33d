"""Lowering of SIL to core IR by one specializing walk from an entry point."""
