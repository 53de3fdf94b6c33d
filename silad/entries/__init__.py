"""Builds the functions through which core IR and its derivatives are called."""
