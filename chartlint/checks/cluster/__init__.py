"""What only a live cluster shows: the current state of its releases."""
