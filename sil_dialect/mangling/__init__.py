"""Swift's mangled names: reading them, and writing those of derivatives."""
