"""What a library function is written against, and the table that finds it by its Swift name."""
