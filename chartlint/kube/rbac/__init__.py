"""Role-based access control, as the API server applies it."""
