"""What a deployer adds to the root kustomization of a build, in place.

A kustomization wrapped round the root would not be the same: prefixes would stack, and patches match other names.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from chartlint.model.data import as_text, dig, list_at, map_at, text_at

_REPLACED = {"targetNamespace": "namespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}
_MERGED = ("commonLabels", "commonAnnotations")
_APPENDED = ("components", "images", "patches", "patchesStrategicMerge", "patchesJson6902")
_SELECTOR = ("group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector")
_IMAGE = ("name", "newName", "newTag", "digest")


@dataclass(frozen=True)
class Edits:
    fields: Mapping[str, Any]  # named as in a kustomization; lists keep the indices that they have in the spec
    ignore_missing_components: bool = False
    merges_images: bool = True  # otherwise an entry replaces the kustomization's own for that image
    by_flux: bool = True  # Flux runs no plugin, and rewrites the kustomization, which drops its unknown fields

    @classmethod
    def of(cls, spec: Any) -> "Edits":
        """From a Flux Kustomization's spec, or a post-renderer's `kustomize`."""
        fields = {name: text_at(spec, key) for key, name in _REPLACED.items() if text_at(spec, key)}
        lists = {key: list_at(spec, key) for key in _APPENDED if list_at(spec, key)}
        return cls(fields | lists, dig(spec, "ignoreMissingComponents") is True)


def spec_key(field: str | int) -> str | int:
    """What the spec calls a field of the kustomization."""
    return next((key for key, name in _REPLACED.items() if name == field), field)


def apply_edits(kustomization: dict[str, Any], added: Mapping[str, Any], *, merges_images: bool) -> None:
    """Apply all edits except components, which are paths. Flux has no `path` in a patch, so that is dropped."""
    kustomization |= {name: added[name] for name in _REPLACED.values() if name in added}
    kustomization |= {name: map_at(kustomization, name) | added[name] for name in _MERGED if name in added}
    appended: dict[str, list[Any]] = {
        "replicas": list_at(added, "replicas"),
        "labels": list_at(added, "labels"),
        "patches": [_patch(text_at(patch, "patch"), patch) for patch in list_at(added, "patches")],
        "patchesStrategicMerge": [json.dumps(map_at(item)) for item in list_at(added, "patchesStrategicMerge")],
        "patchesJson6902": [_patch(json.dumps(dig(item, "patch")), item) for item in list_at(added, "patchesJson6902")],
    }
    kustomization |= {key: [*list_at(kustomization, key), *items] for key, items in appended.items() if items}
    # Flux reads the root more leniently than kustomize does: `newTag: 1.2` is a string to it.
    images = [_texts(image, (*_IMAGE, "tagSuffix")) for image in list_at(kustomization, "images")]
    for image in (_texts(entry, _IMAGE) for entry in list_at(added, "images")):
        same = next((existing for existing in images if existing.get("name") == image.get("name")), None)
        if same is None:
            images.append(image)
            continue
        if not merges_images:
            same.clear()
        elif "newTag" in image or "digest" in image:
            same |= {"newTag": "", "digest": ""}
        same |= image
    if images:
        kustomization["images"] = images


def _patch(text: str, written: Any) -> dict[str, Any]:
    target = dig(written, "target")
    return {"patch": text} | ({"target": _texts(target, _SELECTOR)} if isinstance(target, dict) else {})


def _texts(written: Any, keys: tuple[str, ...]) -> dict[str, str]:
    return {key: text for key in keys if (text := as_text(dig(written, key)))}
