"""Holds chartlint's predictions against Flux's own controllers."""
