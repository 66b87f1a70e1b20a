"""Small objects and packages for tests to build charts from."""

import io
import tarfile
from pathlib import Path
from typing import Any

from chartlint.documents.reader import read_all
from tests.support import cli

# Gives one error on its first line, and so shows that a file was checked.
OLD_BUDGET = """\
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  maxUnavailable: 1
"""
BUDGET = OLD_BUDGET.replace("v1beta1", "v1")
ENDLESS = "{{ range until 9999 }}{{ range until 9999 }}{{ range until 9999 }}{{ end }}{{ end }}{{ end }}"


def config_map(name: str = "settings", /, **data: str) -> str:
    """The first entry is on line 6."""
    entries = "".join(f"  {key}: {value}\n" for key, value in data.items())
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n{entries}"


def package(files: cli.Files) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content or b""
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def rendered_data(root: Path, *args: str | Path) -> dict[str, Any]:
    """The data of each object that `chartlint render` prints, by its name."""
    result = cli.run(root, "render", "--offline", *args)
    assert result.code == 0, result.stderr
    return {each.value["metadata"]["name"]: each.value.get("data") for each in read_all(result.stdout)}


def old_apis(report: cli.Report) -> list[str]:
    return [finding.at for finding in report.of("skew/removed-api")]
