"""Ops of upstream dialects restated in simpler ones, for rules and lowerings alike."""
