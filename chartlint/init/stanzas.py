"""The stanzas of the hook and the Action. They repeat no setting, because both read the config and the baseline."""

import json
import re
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from chartlint import __version__
from chartlint.model.data import text_at
from chartlint.workspace.repository import read_or_empty

_PLACEHOLDER = "OWNER/chartlint"
_HOOK_FILE = ".pre-commit-config.yaml"
_HOOK = """\
repos:
  - repo: {url}
    rev: {revision}
    hooks:
      - id: chartlint
        additional_dependencies: [".[tools]"]  # brings helm and kustomize
"""
_WORKFLOW = """\
name: chartlint
on: pull_request
permissions:
  contents: read
jobs:
  chartlint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: {action}
"""
_USES_HOOK = re.compile(rb"""^[^#\n]*\bid: *["']?chartlint\b""", re.M)
_USES_ACTION = re.compile(rb"^[^#\n]*\buses: *\S*chartlint\S*@", re.M)


class _Origin(NamedTuple):
    url: str = f"https://github.com/{_PLACEHOLDER}"
    revision: str = f"v{__version__}"


def offers(root: Path) -> Iterator[str]:
    """A paragraph for each of the two that the repository does not use yet."""
    origin, texts = _origin(), []
    if not _USES_HOOK.search(read_or_empty(root / _HOOK_FILE, root)):
        hook = _HOOK.format(url=origin.url, revision=origin.revision)
        texts.append(f"To check each commit, add this to {_HOOK_FILE} and run `pre-commit install`:\n\n{hook}")
    if not any(_USES_ACTION.search(read_or_empty(file, root)) for file in root.glob(".github/workflows/*")):
        address = urlsplit(origin.url)
        action = f"{address.path.strip('/').removesuffix('.git')}@{origin.revision}"
        workflow = _WORKFLOW.format(
            action=action if address.hostname == "github.com" else f"{_PLACEHOLDER}@v{__version__}"
        )
        texts.append(f"To check each pull request, put this in .github/workflows/chartlint.yml:\n\n{workflow}")
    yield from texts
    if any(_PLACEHOLDER in text for text in texts):
        yield f"Replace {_PLACEHOLDER} with the repository that you get chartlint from.\n"


def _origin() -> _Origin:
    """pip and uv record the git URL, without its password, and the commit. CI then runs the same code."""
    try:
        record = json.loads(distribution("chartlint").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return _Origin()
    commit = text_at(record, "vcs_info", "commit_id")
    return _Origin(text_at(record, "url"), commit) if commit else _Origin()
