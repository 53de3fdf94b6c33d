"""From the body of a function to its linear steps, and from those to a linear map."""
