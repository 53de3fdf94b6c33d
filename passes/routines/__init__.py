"""
Factorizations, solves and the Fourier transform, as functions in core IR.

Each has an `ad.witness`, so that its derivative is the closed form and not that of its loops.
"""
