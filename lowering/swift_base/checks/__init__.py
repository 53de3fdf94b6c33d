"""What can only be decided for the program as a whole, from notes taken on the way."""
