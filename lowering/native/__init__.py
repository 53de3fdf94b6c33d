"""Machine code for this process, and objects, headers and shims for other programs."""
