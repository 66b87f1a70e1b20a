"""HelmReleases, their sources and Kustomizations, and the wiring between them."""
