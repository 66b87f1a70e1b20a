"""What the pre-commit hook and the GitHub Action do around a check."""
