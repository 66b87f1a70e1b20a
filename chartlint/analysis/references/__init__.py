"""Which objects name others, and what provides those."""
