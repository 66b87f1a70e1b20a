"""The git revision that `--base` names."""
