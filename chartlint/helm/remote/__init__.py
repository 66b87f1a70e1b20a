"""Charts from Helm repositories and OCI registries."""
