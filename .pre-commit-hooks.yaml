- id: chartlint
  name: chartlint
  description: Finds Helm releases that the commit will make fail at install, upgrade or rollback.
  entry: chartlint hook
  language: python
  # Any file can be a part of a chart, so there is no `files`. A name with a leading dash would read as an option.
  exclude: ^-
  always_run: true # a commit that only deletes has no file to pass
  require_serial: true
  verbose: true # or warnings, and what was not checked, would be hidden when it passes
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
