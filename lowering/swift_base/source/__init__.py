"""Facts about the SIL module that is being lowered, which hold for all its specializations."""
