"""From a user's input to one function in core IR. `table.py` lists the front ends."""
