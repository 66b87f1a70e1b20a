"""Loads the files of a repository as releases and clusters."""
