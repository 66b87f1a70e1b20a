name: chartlint
description: Finds Helm releases that a change will make fail at install, upgrade or rollback.
branding:
  icon: anchor
  color: blue

inputs:
  path:
    description: The directories, charts or manifests to check, one a line.
    default: .
  kube-version:
    description: The target Kubernetes, such as "1.34", or several. By default the config's, else the newest.
    default: ""
  flux-version:
    description: The target Flux, such as "2.7", or several. By default the config's, else the repository's.
    default: ""
  deployer:
    description: The tool that deploys standalone charts. One of helm, flux and argocd. By default the config's.
    default: ""
  fail-on:
    description: The lowest level that fails the job. One of error, warning, note and never.
    default: error
  fail-on-unchecked:
    description: Whether the job fails if something is not checked, unless the baseline or the base has that too.
    default: "false"
  allow-unchecked:
    description: Whether the job can pass after a failure to check, such as a chart server that is down.
    default: "false"
  base:
    description: The branch, tag or commit to compare with, or `none`. By default, where the change starts.
    default: ""
  only-new:
    description: Whether findings that the base has too are left out.
    default: "true"
  explore:
    description: Whether the standalone charts that the change edits are also rendered with generated values.
    default: "true"
  config:
    description: The config file. By default .chartlint.yaml at the repository's root.
    default: ""
  upload-sarif:
    description: Whether to send the findings to code scanning. The job then needs permission to write security events.
    default: "false"
  sarif-category:
    description: A name that separates two uploads of one job.
    default: ""
  cache:
    description: Whether charts that were downloaded without a login are kept between runs.
    default: "true"
  diff:
    description: Whether the summary also shows what the change does to each release. That needs a base.
    default: "true"
  comment:
    description: Whether to keep the summary in one comment of the pull request. That needs a token.
    default: "false"
  token:
    description: The token for the comment, with permission to write pull requests.
    default: ""
  args:
    description: More options for `chartlint check`, quoted as in a shell. Nothing in them is expanded.
    default: ""

outputs:
  errors:
    description: The number of errors.
    value: ${{ steps.check.outputs.errors }}
  warnings:
    description: The number of warnings.
    value: ${{ steps.check.outputs.warnings }}
  notes:
    description: The number of notes.
    value: ${{ steps.check.outputs.notes }}
  unchecked:
    description: The number of entries for what could not be checked.
    value: ${{ steps.check.outputs.unchecked }}
  mended:
    description: The number of the base's findings that the change fixes.
    value: ${{ steps.check.outputs.mended }}
  sarif-file:
    description: The path of the SARIF report.
    value: ${{ steps.check.outputs.sarif-file }}
  json-file:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.json-file }}
  markdown-file:
    description: The path of the summary.
    value: ${{ steps.check.outputs.markdown-file }}

# Python runs with -I throughout, so that no module of the checkout is imported.
runs:
  using: composite
  steps:
    - name: Get Python
      id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.14"
        update-environment: false

    - name: Install chartlint
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [[ $RUNNER_OS == Windows ]]; then
          echo "::error title=chartlint::chartlint runs on Linux and macOS"
          exit 2
        fi
        venv=$(mktemp -d "$RUNNER_TEMP/chartlint-venv-XXXXXX")
        "$PYTHON" -I -m venv "$venv"
        "$venv/bin/python" -I -m pip install --quiet --no-compile --disable-pip-version-check "${GITHUB_ACTION_PATH}[cel]" 2>&1
        echo "python=$venv/bin/python" >>"$GITHUB_OUTPUT"

    - name: Read the inputs
      id: prepare
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        CHARTLINT_INPUTS: ${{ toJSON(inputs) }}
      run: '"$PYTHON" -I -m chartlint.ci.action prepare'

    - name: Restore public charts
      if: steps.prepare.outputs.cache-prefix != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache-directory }}
        key: ${{ steps.prepare.outputs.cache-prefix }}
        restore-keys: ${{ steps.prepare.outputs.cache-prefix }}

    - name: Check
      id: check
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        CHARTLINT_INPUTS: ${{ toJSON(inputs) }}
      run: '"$PYTHON" -I -m chartlint.ci.action check'

    - name: Save public charts
      if: steps.check.outputs.cache-key != ''
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache-directory }}
        key: ${{ steps.check.outputs.cache-key }}

    - name: Upload to code scanning
      if: steps.check.outputs.upload-from != ''
      uses: github/codeql-action/upload-sarif@8aad20d150bbac5944a9f9d289da16a4b0d87c1e # v4.36.2
      with:
        sarif_file: ${{ steps.check.outputs.sarif-file }}
        checkout_path: ${{ steps.check.outputs.upload-from }}
        category: ${{ inputs.sarif-category }}

    - name: Give the verdict
      shell: bash
      env:
        EXIT_CODE: ${{ steps.check.outputs.exit-code }}
      run: exit "$EXIT_CODE"
