"""What each composite op stands for. A file here answers the one of its name in `ops`."""
