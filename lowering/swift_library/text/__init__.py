"""`String`, and the description of any value as one."""
