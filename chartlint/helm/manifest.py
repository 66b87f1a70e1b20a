"""Splits a template's output into objects and recognizes hooks, as Helm does."""

import re
from collections.abc import Iterator
from typing import Any

from chartlint.kube.objects import objects_in
from chartlint.model.data import as_text, dig
from chartlint.model.resource import Origin, Resource, ResourceClass, WrittenKeys

# Looser than YAML's: Helm also splits `---apiVersion: v1`, which trimmed whitespace often leaves behind.
_SEPARATOR = re.compile(r"^---\s*", re.M)
_EVENTS = {"test"} | {
    f"{when}-{what}" for when in ("pre", "post") for what in ("install", "upgrade", "rollback", "delete")
}


def split(text: str) -> Iterator[tuple[int, str]]:
    """Each document, with its offset."""
    start = len(text) - len(text.lstrip())
    cuts = [(found.start() + start, found.end() + start) for found in _SEPARATOR.finditer(text[start:])]
    for end, following in (*cuts, (len(text), len(text))):
        if text[start:end].strip():
            yield start, text[start:end]
        start = following


def resources_of(document: Any, file: str, index: int, keys: WrittenKeys | None = None) -> Iterator[Resource]:
    """Nothing for a hook with an event that Helm does not know, such as Helm 2's `crd-install`: Helm drops it."""
    annotations = dig(document, "metadata", "annotations")
    role, events, weight = ResourceClass.ORDINARY, tuple[str, ...](), 0
    if isinstance(annotations, dict) and "helm.sh/hook" in annotations:
        names = (name.strip().lower() for name in as_text(annotations["helm.sh/hook"]).split(","))
        role, events = ResourceClass.HOOK, tuple("test" if name == "test-success" else name for name in names)
        if not _EVENTS.issuperset(events):
            return
        written = as_text(annotations.get("helm.sh/hook-weight"))
        weight = int(written) if re.fullmatch(r"[-+]?[0-9]{1,18}", written) else 0
    for prefix, body in objects_in(document):
        own_keys = keys.below(prefix) if keys else WrittenKeys()
        yield Resource(body, Origin(file, index, prefix), role, events, weight, written_keys=own_keys)
