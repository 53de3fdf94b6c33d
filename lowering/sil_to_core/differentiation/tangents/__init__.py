"""How the numbers that a type stores correspond to those of its `TangentVector`."""
