"""What Flux would deploy from a repository, cluster by cluster."""
