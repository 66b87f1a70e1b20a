"""The releases of helmfiles that are plain YAML. A template is never evaluated: it can run programs."""
