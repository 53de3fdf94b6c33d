"""Loop vectorization and inline vector math."""
