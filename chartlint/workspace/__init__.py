"""The files of a repository, as releases and a cluster."""
