"""Builds the wheel and the webhook's chart of a release, if the tag is the project's version. It needs helm on PATH.

python -m scripts.build_release TAG DIRECTORY [--registry HOST/PATH]
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from chartlint import __version__

ROOT = Path(__file__).parents[1]
CHART = ROOT / "webhook/chart"


def mismatches(tag: str) -> list[str]:
    chart, changelog = (file.read_text(encoding="utf-8") for file in (CHART / "Chart.yaml", ROOT / "CHANGELOG.md"))
    versions = {
        "chartlint/__init__.py": __version__,
        "the chart's version": _first(r'^version: "?([^"\s]+)', chart),
        "the chart's appVersion": _first(r'^appVersion: "?([^"\s]+)', chart),
        "the first section of CHANGELOG.md": _first(r"^## (.+)", changelog),
    }
    return [f"the tag is {tag}, but {place} says {found}" for place, found in versions.items() if tag != f"v{found}"]


def package_chart(directory: Path, registry: str) -> None:
    """With a registry, the chart's default image is the one that the release pushes there."""
    with tempfile.TemporaryDirectory() as scratch:
        values = shutil.copytree(CHART, Path(scratch, "chartlint")) / "values.yaml"
        if registry:
            text = values.read_text(encoding="utf-8")
            values.write_text(text.replace("repository: chartlint\n", f"repository: {registry}/chartlint\n"), "utf-8")
        subprocess.run(["helm", "package", values.parent, "--destination", directory], check=True)


def _first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.M)
    return found[1] if found else "nothing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tag")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--registry", default="")
    options = parser.parse_args()
    if errors := mismatches(options.tag):
        sys.exit("\n".join(f"error: {error}" for error in errors))
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", options.directory, ROOT], check=True)
    package_chart(options.directory, options.registry)


if __name__ == "__main__":
    main()
