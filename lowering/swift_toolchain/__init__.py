"""
The text of the standard library's serialized SIL, as the user's own Swift toolchain prints it.

    archive.py    the text by name, kept on disk once for each toolchain
    splitting.py  from one long text to its declarations, functions and tables
    printing.py   finding the toolchain, and having it print a module
    stamps.py     what tells the cache of compiled code that the toolchain has changed

Nothing here loads xDSL.
"""

MODULES = ("Swift", "_Differentiation", "Glibc")
