"""StableHLO and CHLO, and the little of `sdy` that JAX prints for one device. A family per file."""
