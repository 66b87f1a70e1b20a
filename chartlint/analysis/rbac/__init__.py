"""Which permissions a release needs, and who has them."""
