"""Loading, downloading and rendering charts with the real helm."""
