"""Whether anything deploys a manifest, a kustomization or a chart. See docs/reference/deployed-files.md."""
