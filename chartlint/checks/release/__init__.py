"""HelmReleases, their sources and Kustomizations, and the references between them."""
