"""What Kubernetes serves, and how its objects are shaped."""
