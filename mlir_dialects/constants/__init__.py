"""Constants, read and written bit for bit."""
