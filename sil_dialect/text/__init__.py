"""SIL as text: the reader, the printer, and the syntax that both follow."""
