"""Suites that compare silad with the compilers whose meaning it follows."""
