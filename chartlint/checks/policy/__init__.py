"""Objects that a policy of the cluster does not admit."""
