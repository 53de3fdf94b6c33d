"""What is to be compiled, as plain data that pickles and loads without xDSL."""
