"""The catalogue: a page for each rule, and the fact tables. Installed as `chartlint.catalog`."""
