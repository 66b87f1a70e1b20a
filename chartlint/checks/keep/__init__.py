"""Failures caused by `helm.sh/resource-policy: keep`."""
