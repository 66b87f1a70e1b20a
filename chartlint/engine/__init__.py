"""Runs the rules and gathers their findings."""
