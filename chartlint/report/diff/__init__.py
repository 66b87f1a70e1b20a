"""The formats of `chartlint diff`."""
