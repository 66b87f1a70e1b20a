"""Charts that do not load or render."""
