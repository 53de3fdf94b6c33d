"""The derivatives of library functions that a program can be linked with."""
