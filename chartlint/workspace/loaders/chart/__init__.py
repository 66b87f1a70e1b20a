"""Charts that are checked on their own."""
