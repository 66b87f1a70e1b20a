"""The fields of a kustomization, and which of them hold paths."""

import re
from collections.abc import Iterator
from typing import Any

from chartlint.kube.objects import paths_matching
from chartlint.model.data import KeyPath, dig, text_at

INCLUDING = ("resources", "bases", "components")
PLUGINS = ("generators", "transformers", "validators")
GENERATORS = ("configMapGenerator", "secretGenerator")
PATCHES = ("patchesStrategicMerge", "patches", "patchesJson6902")  # in the order in which they apply
HELM = ("helmCharts", "helmChartInflationGenerator")

# `*` is each item of a list.
_FILES = (
    "crds.*",
    "configurations.*",
    "openapi.path",
    "replacements.*.path",
    "patchesStrategicMerge.*",
    "patches.*.path",
    "patchesJson6902.*.path",
    *(f"{generator}.*.{field}" for generator in GENERATORS for field in ("files.*", "envs.*", "env")),
)
_FILES_OF_PLUGINS = ("path", "paths.*", "files.*", "envs.*", "env", "replacements.*.path", "targetFilePath")
_NAMES = {
    name.casefold(): name
    for pattern in (*INCLUDING, *PLUGINS, *HELM, *_FILES, *_FILES_OF_PLUGINS, "buildMetadata", "namespace", "images")
    for name in pattern.split(".")
}
_REMOTE = re.compile(r"\w+://|git::|[\w.-]+@[\w.-]+[:/]|(github\.com|gitlab\.com|bitbucket\.org)[:/]", re.I)


def canonical(data: Any, depth: int = 0) -> Any:
    """A copy with the keys that hold paths in their usual case. Go also accepts spellings such as `Resources:`."""
    if isinstance(data, list):
        return [canonical(item, depth) for item in data]
    if not isinstance(data, dict):
        return data
    copy = {}
    for key, value in data.items():
        name = _NAMES.get(key.casefold()) if depth < 2 else None
        copy[name or key] = canonical(value, depth + 1 if name else 2)
    return copy


def file_fields(data: Any, *, of_plugin: bool = False) -> Iterator[KeyPath]:
    """The fields that name a file, except those that may also name a directory."""
    patterns = _FILES_OF_PLUGINS if of_plugin else _FILES
    for pattern in patterns:
        if dig(data, pattern.partition(".")[0]):  # a short cut: most of these fields are not set
            yield from (path for path in paths_matching(data, pattern) if text_at(data, *path))


def holds_patch(field: KeyPath, written: str) -> bool:
    """Whether the field holds an inline patch, not a file name."""
    return field[0] in ("patchesStrategicMerge", "paths") and is_inline(written)


def split_key(field: KeyPath, written: str) -> tuple[str, str]:
    """A generator's file may be written `key=file`. The first part keeps its `=`."""
    key, equals, file = written.partition("=") if "files" in field else ("", "", "")
    return (key + equals, file) if equals else ("", written)


def is_inline(text: str) -> bool:
    """Some fields take a file or YAML. Text with a URL at its start is never YAML: kustomize would fetch it."""
    return ("\n" in text.strip() or text.lstrip().startswith("{")) and not is_remote(text.lstrip())


def is_remote(path: str) -> bool:
    return bool(_REMOTE.match(path))
