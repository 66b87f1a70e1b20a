"""The files that users write for chartlint: the config, custom rules and the baseline."""
