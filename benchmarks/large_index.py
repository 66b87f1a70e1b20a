"""Times reading one chart from a large index.yaml, made of the Chart.yaml files under a folder."""

import sys
import textwrap
import time
from pathlib import Path

from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError
from chartlint.helm.remote.index import listing_in
from chartlint.model.data import dig

CHARTS, VERSIONS = 120, 250


def metadata_under(directory: Path) -> list[str]:
    """As the lines of an entry."""
    found = []
    for file in sorted(directory.rglob("Chart.yaml")):
        text = "".join(line for line in file.read_text(errors="replace").splitlines(True) if line[:3] != "---")
        try:
            if dig(read_one(text).value, "name"):
                found.append(textwrap.indent(text.rstrip() + "\n", "    "))
        except YamlError:
            continue
    return found


def main(directory: Path) -> None:
    metadata = metadata_under(directory)
    lines = ["apiVersion: v1\nentries:\n"]
    for chart in range(CHARTS):
        lines.append(f"  chart-{chart}:\n")
        for minor in range(VERSIONS):
            lines += ["  - urls: [a.tgz]\n", metadata[chart * len(metadata) // CHARTS], f"    version: 1.{minor}.0\n"]
    index = "".join(lines)
    print(f"{len(index) / 1e6:.0f} MB, {CHARTS} charts of {VERSIONS} versions")
    for name in (f"chart-{CHARTS - 1}", "absent"):
        start = time.process_time()
        listing = listing_in(index, name) or {}
        print(f"{name}: {len(listing)} versions in {time.process_time() - start:.2f} s")
    start = time.process_time()
    read_one(index)
    print(f"the whole index: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
