"""Charts that do not match the target's APIs or version."""
