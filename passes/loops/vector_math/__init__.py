"""Elementary functions as inline code, which vectorizes."""
