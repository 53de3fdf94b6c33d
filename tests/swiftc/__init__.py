"""What the early order prints, compiled and run by swiftc."""
