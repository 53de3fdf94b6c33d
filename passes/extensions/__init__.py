"""What other packages add through `silad.rules`: their registry, formulas and lowering."""
