"""Swift's SIL as an xDSL dialect."""
