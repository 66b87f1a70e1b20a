"""Whether anything deploys a manifest, a kustomization or a chart. docs/deployed-files.md lists the evidence."""
