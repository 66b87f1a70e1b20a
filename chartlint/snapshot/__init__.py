"""The facts of a cluster, in a file that can be committed."""
