"""The optimizer of core IR, which runs before and after differentiation."""
