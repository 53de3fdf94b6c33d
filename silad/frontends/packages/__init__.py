"""Swift packages: from SwiftPM's plan to a description of modules, and from that to linked SIL."""
