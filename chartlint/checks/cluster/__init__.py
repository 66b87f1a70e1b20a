"""What only a live cluster shows: how its releases stand now."""
