"""Every analysis and transformation that stays within SIL or within core IR."""
