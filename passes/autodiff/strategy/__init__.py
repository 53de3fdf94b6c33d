"""Choices that change what a derivative costs, and not what it is."""
