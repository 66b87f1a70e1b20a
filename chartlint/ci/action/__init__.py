"""The logic of the GitHub Action, whose steps are in `action.yml`."""
