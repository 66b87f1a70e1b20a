"""The charts that a kustomization lists under `helmCharts`. kustomize itself never runs helm here."""
