"""A cluster as its API server describes it."""
