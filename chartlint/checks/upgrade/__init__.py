"""What an upgrade does to a live release."""
