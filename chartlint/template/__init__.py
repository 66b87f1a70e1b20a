"""The Go template parser, and what can be read from a template without rendering it."""
