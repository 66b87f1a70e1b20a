"""The objects that declare releases, their sources, and the references between them."""
