"""Running a function on many inputs at once, with one more axis on each tensor that varies."""
