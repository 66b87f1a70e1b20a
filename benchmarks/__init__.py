"""Measurements on real repositories. docs/benchmarks.md has the figures."""
