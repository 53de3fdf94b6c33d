"""The mandatory and tidying passes that surround differentiation on SIL."""
