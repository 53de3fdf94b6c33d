"""Random well-typed programs, checked against oracles that share no code with silad."""
