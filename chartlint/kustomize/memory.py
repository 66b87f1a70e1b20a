"""Building objects that are in no file, such as what Helm hands to a post-renderer."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from chartlint.documents.source import Source
from chartlint.kustomize.tree import Absence, FileTree


@dataclass(frozen=True)
class _Memory:
    texts: Mapping[str, str]

    def read(self, file: str) -> bytes:
        return self.texts[file].encode(errors="replace")

    def source(self, file: str) -> Source:
        return Source(file, self.texts[file])

    def absence(self, _file: str) -> Absence:
        return Absence()


def tree_of(bodies: Sequence[Any]) -> FileTree:
    """An object's file is named after its index: see `index_of`."""
    texts = {f"{index}.yaml": json.dumps(body, ensure_ascii=False) for index, body in enumerate(bodies)}
    return FileTree(_Memory(texts), {name: name for name in texts}, prefix=None)


def index_of(file: str) -> int:
    return int(file.removesuffix(".yaml"))
