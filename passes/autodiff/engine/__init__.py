"""Activity, linearization, residual planning and transposition, for any dialect."""
