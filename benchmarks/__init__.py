"""Measurements on real repositories. docs/benchmarks/ has the figures."""
