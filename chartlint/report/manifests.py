"""Objects as YAML that reads back the same."""

import base64
import io
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from chartlint.analysis.masking import masked
from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError
from chartlint.model.data import map_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.report.terminal import printable

_HIDDEN = "hidden: pass --show-secrets"
_ORDER = (ResourceClass.CRD, ResourceClass.ORDINARY, ResourceClass.HOOK)


def write(release: Release, secrets: frozenset[str] | None) -> Iterator[str]:
    """With None for `secrets`, nothing is masked."""
    for resource in sorted(release.resources, key=lambda resource: _ORDER.index(resource.role)):
        text = as_yaml(resource.body if secrets is None else _without_secrets(resource, secrets))
        source = release.label if resource.origin.file == release.label else f"{release.label}: {resource.origin.file}"
        yield f"---\n# Source: {printable(source)}\n{text}"


def as_yaml(value: Any) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style, yaml.width = False, 2**30
    yaml.representer.sort_base_mapping_type_on_output = False
    text = io.StringIO()
    yaml.dump(value, text)
    return text.getvalue()


def _without_secrets(resource: Resource, secrets: frozenset[str]) -> dict[str, Any]:
    body = masked(resource, secrets)
    if (resource.group, resource.kind) != ("", "Secret"):
        return body
    placeholders = {"data": base64.b64encode(_HIDDEN.encode()).decode(), "stringData": _HIDDEN}
    hidden = {key: dict.fromkeys(map_at(resource.body, key), text) for key, text in placeholders.items()}
    return body | {key: entries for key, entries in hidden.items() if resource.body.get(key)}


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> Any:
        """Quoted wherever Kubernetes, whose YAML is older than ruamel's, would read something else: `on`, `0755`."""
        style: str | None
        if not all(line.isprintable() for line in text.replace("\t", " ").split("\n")):
            style = '"'
        else:
            style = "|" if "\n" in text else None if _reads_as_itself(text) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)

    def ignore_aliases(self, _data: Any) -> bool:
        return True


_Representer.add_representer(str, _Representer.represent_text)


@lru_cache(maxsize=4096)
def _reads_as_itself(text: str) -> bool:
    try:
        return text != "<<" and read_one(f"k: {text}").value == {"k": text}
    except YamlError:
        return False
