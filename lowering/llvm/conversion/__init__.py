"""What the rules of all dialects share: the walk over a body, types, views and symbols."""
