"""`--fix`: from the fixes that rules offer to changed files."""
