"""What upstream operations, types and attributes mean, apart from how they are written."""
