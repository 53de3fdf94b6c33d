"""Derivatives of `func.func`: what the engine needs around it to answer a request."""
