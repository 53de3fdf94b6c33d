"""What each op must check so as to stay within its buffer or tensor."""
