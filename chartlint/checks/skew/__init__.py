"""Charts that are out of step with the target's APIs or version."""
