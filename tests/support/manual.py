"""What the manual shows, and the project as a user would fetch it."""

import re
import shutil
from pathlib import Path

from tests.support.cli import commit

ROOT = Path(__file__).parents[2]
_PUBLISHED = ("pyproject.toml", "README.md", "LICENSE", "NOTICE", "action.yml", ".pre-commit-hooks.yaml")


def blocks(page: str, language: str) -> list[str]:
    text = (ROOT / "docs/guides" / f"{page}.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)


def sources(directory: Path) -> Path:
    """A git repository of all that an installation needs."""
    for package in ("chartlint", "rules"):
        shutil.copytree(ROOT / package, directory / package, ignore=shutil.ignore_patterns("__pycache__"))
    commit(directory, {name: (ROOT / name).read_bytes() for name in _PUBLISHED})
    return directory
