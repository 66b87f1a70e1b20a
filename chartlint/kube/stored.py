"""An object as the API server gives it back."""

import base64
from typing import Any

from chartlint.kube.equality import differences
from chartlint.model.data import KeyPath, as_text, dig, map_at
from chartlint.model.resource import Resource


def as_stored(resource: Resource, namespace: str) -> dict[str, Any]:
    """`namespace` is for an object that names none. Defaults are not filled in."""
    metadata = map_at(resource.body, "metadata") | {"namespace": resource.namespace or namespace}
    body = resource.body | {"metadata": metadata}
    if resource.kind == "Secret":
        body.pop("stringData", None)
        body["data"] = secret_data(resource)
    return body


def first_change(live: Resource, new: Resource, path: KeyPath) -> KeyPath:
    """Where `new` differs from the live object, at or below `path`; elsewhere the server adds fields of its own."""
    path = ("data", *path[1:]) if path[0] == "stringData" else path
    found = differences(dig(live.body, *path), dig(as_stored(new, live.namespace), *path), path)
    return next((difference.path for difference in found), ())


def secret_data(secret: Resource) -> dict[str, str]:
    """In base64, with `stringData` merged in."""
    data = {key: "".join(as_text(value).split()) for key, value in map_at(secret.body, "data").items()}
    plain = map_at(secret.body, "stringData").items()
    return data | {key: base64.b64encode(as_text(value).encode(errors="replace")).decode() for key, value in plain}


def decoded(data: str) -> str:
    try:
        return base64.b64decode(data).decode(errors="replace")
    except ValueError:
        return data
