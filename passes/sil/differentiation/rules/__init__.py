"""The linear steps of each active SIL instruction."""
