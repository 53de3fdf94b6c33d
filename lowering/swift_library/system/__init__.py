"""What reaches outside the program: clocks, random numbers, streams, files and the process."""
