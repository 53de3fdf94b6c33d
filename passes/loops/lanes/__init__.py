"""Running the iterations of a loop side by side, one in each lane of a vector."""
