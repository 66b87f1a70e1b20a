"""One schema with every construct, and specs that each break it in one way or only seem to."""

from typing import Any

TEXT = {"type": "string"}
PORT = {
    "type": "object",
    "required": ["name"],
    "properties": {"name": TEXT, "protocol": TEXT | {"default": "TCP"}},
}
FIELDS = {
    "name": TEXT | {"minLength": 2, "maxLength": 5, "pattern": "^[a-zé]+$"},
    "mode": TEXT | {"enum": ["Fast", "Slow"], "default": "Fast"},
    "note": TEXT | {"nullable": True},
    "count": {"type": "integer", "minimum": 0, "maximum": 9, "exclusiveMaximum": True},
    "ratio": {"type": "number"},
    "port": {"x-kubernetes-int-or-string": True, "anyOf": [{"type": "integer"}, TEXT]},
    "tags": {"type": "array", "maxItems": 2, "items": TEXT, "x-kubernetes-list-type": "set"},
    "ports": {
        "type": "array",
        "items": PORT,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name", "protocol"],
    },
    "labels": {"type": "object", "additionalProperties": TEXT},
    "bare": {"type": "object"},
    "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": {"port": PORT}},
    "template": {
        "type": "object",
        "x-kubernetes-embedded-resource": True,
        "x-kubernetes-preserve-unknown-fields": True,
    },
    "source": {
        "type": "object",
        "properties": {"git": TEXT, "oci": TEXT},
        "oneOf": [{"required": ["git"]}, {"required": ["oci"]}],
    },
}
SCHEMA = {"type": "object", "properties": {"spec": {"type": "object", "required": ["mode"], "properties": FIELDS}}}

# Each spec, with the kind and the path of what server-side apply refuses in it.
EXAMPLES: list[tuple[dict[str, Any], str]] = [
    ({}, ""),
    ({"mode": None, "note": None, "ratio": 1, "count": 2.0, "port": "http", "name": "ééééé"}, ""),
    ({"port": 80, "labels": {"a": "b"}, "free": {"any": [None]}, "source": {"git": "a"}}, ""),
    ({"ports": [{"name": "a"}, {"name": "a", "protocol": "UDP"}]}, ""),
    ({"template": {"apiVersion": "v1", "kind": "Pod", "spec": {"any": 1}}}, ""),
    ({"bare": {"dropped": 1}, "free": {"port": {"name": "a", "dropped": 1}}}, ""),
    ({"nme": "web"}, "UNKNOWN_FIELD spec.nme"),
    ({"nme": None}, "UNKNOWN_FIELD spec.nme"),
    ({"ports": [{"name": "a", "number": 1}]}, "UNKNOWN_FIELD spec.ports[0].number"),
    ({"name": None}, "NULL spec.name"),
    ({"labels": {"a": None}}, "NULL spec.labels.a"),
    ({"name": 12}, "TYPE spec.name"),
    ({"count": "3"}, "TYPE spec.count"),
    ({"count": True}, "TYPE spec.count"),
    ({"count": 1.5}, "TYPE spec.count"),
    ({"port": True}, "TYPE spec.port"),
    ({"tags": "a"}, "TYPE spec.tags"),
    ({"labels": {"a": 1}}, "TYPE spec.labels.a"),
    ({"free": {"port": {}}}, "REQUIRED spec.free.port.name"),
    ({"template": {"apiVersion": "v1"}}, "REQUIRED spec.template.kind"),
    ({"mode": "fast"}, "ENUM spec.mode"),
    ({"name": "Web"}, "PATTERN spec.name"),
    ({"name": "web\n"}, "PATTERN spec.name"),
    ({"name": "w"}, "LIMIT spec.name"),
    ({"name": "website"}, "LIMIT spec.name"),
    ({"count": -1}, "LIMIT spec.count"),
    ({"count": 9}, "LIMIT spec.count"),
    ({"tags": ["a", "b", "c"]}, "LIMIT spec.tags"),
    ({"tags": ["a", "a"]}, "DUPLICATE spec.tags[1]"),
    ({"ports": [{"name": "a"}, {"name": "a", "protocol": "TCP"}]}, "DUPLICATE spec.ports[1]"),
    ({"source": {}}, "COMBINATION spec.source"),
    ({"source": {"git": "a", "oci": "b"}}, "COMBINATION spec.source"),
]


def widget(spec: Any) -> dict[str, Any]:
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "web"}, "spec": spec}
