"""Chart archives that no `helm package` would write."""

import io
import tarfile
from collections.abc import Mapping
from pathlib import Path


def packed(files: Mapping[str, str | Path], name: str = "db") -> bytes:
    """A path is the target of a symbolic link."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for file, content in {"Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n", **files}.items():
            entry = tarfile.TarInfo("entry")
            entry.pax_headers = {"path": f"{name}/{file}"}
            if isinstance(content, Path):
                entry.type, entry.linkname = tarfile.SYMTYPE, str(content)
                archive.addfile(entry)
            else:
                entry.size = len(content.encode())
                archive.addfile(entry, io.BytesIO(content.encode()))
    return data.getvalue()
