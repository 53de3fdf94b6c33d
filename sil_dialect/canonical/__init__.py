"""What swiftc's own passes have done to canonical SIL, as far as derivatives depend on it."""
