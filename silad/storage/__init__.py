"""Files that outlive the process: the cache, and outputs that are replaced whole."""
