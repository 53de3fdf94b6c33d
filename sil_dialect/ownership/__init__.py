"""The rules of ownership SIL."""
