"""Fusion of the ops on tensors, and of the loops that they become."""
