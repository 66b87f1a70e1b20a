"""Tells you before merge that a Helm release will fail. The command line is the only public interface."""

__version__ = "0.2.0"
