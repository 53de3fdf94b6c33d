"""What stands between the API and the passes: the pipeline, entry points and the cache."""
