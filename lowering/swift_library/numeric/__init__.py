"""Integers, floating-point numbers, libm and SIMD."""
