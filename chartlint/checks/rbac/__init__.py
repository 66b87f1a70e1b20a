"""Accounts and rights that are missing when they are needed."""
