"""Emitting core IR for Swift values: control flow, storage, calls and dispatch."""
