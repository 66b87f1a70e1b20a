"""What several rules read from Flux's own objects."""
