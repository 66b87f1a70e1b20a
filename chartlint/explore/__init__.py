"""`--explore`: searches the values of a standalone chart for those with which it fails."""
