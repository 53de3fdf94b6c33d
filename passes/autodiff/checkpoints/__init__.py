"""Checkpoints: which loops and recursions need them, and the code that runs those again."""
