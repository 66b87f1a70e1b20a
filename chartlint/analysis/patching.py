"""What comes of the way that Helm applies an object over the live one."""

REPLICAS = ("spec", "replicas")
