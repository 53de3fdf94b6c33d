"""The walk itself: from a call to the body that it runs, and through that body."""
