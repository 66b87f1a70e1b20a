"""Charts that do not load or render, and objects that the API server rejects."""
