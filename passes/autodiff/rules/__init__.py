"""Derivative rules, a file per dialect. Each is loaded when its dialect is first met."""
