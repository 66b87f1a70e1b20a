"""Builds with the real kustomize, and traces what it builds."""
