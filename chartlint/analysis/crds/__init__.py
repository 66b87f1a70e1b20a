"""CustomResourceDefinitions, and what they accept."""
