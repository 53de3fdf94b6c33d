"""The Swift declarations at the head of a SIL file: their ops and their grammar."""
