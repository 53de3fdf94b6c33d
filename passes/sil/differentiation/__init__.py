"""Swift's differentiation transform: from ownership SIL to ownership SIL, generics intact."""
