"""`--fix`: turns the fixes that rules suggest into changed files."""
