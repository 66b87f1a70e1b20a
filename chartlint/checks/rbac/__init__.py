"""ServiceAccounts and permissions that are missing when they are needed."""
