"""Links machine code into this process, and calls it from Python. Nothing here imports xDSL."""
