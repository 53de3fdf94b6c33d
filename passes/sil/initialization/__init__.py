"""The parts of definite initialization."""
