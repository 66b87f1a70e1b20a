"""Hazards of `helm.sh/resource-policy: keep`."""
