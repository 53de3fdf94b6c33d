"""How values, tangents and the runtime's records are laid out at the boundary."""
