"""What types mean: declarations, substitution, lowering and derivatives."""
