"""Charts, and what the real helm makes of them."""
