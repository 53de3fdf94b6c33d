"""The `ad` and `rt` dialects, and the interfaces by which ops and types are differentiated."""
