"""What the API server rejects in an object that it can decode."""
