"""Follows Argo CD's Applications and ApplicationSets to all that they deploy."""
