"""An object as the API server gives it back."""

import base64
from typing import Any

from chartlint.model.data import as_text, map_at
from chartlint.model.resource import Resource


def as_stored(resource: Resource, namespace: str) -> dict[str, Any]:
    """`namespace` is for an object that names none. Defaults are not filled in."""
    metadata = map_at(resource.body, "metadata") | {"namespace": resource.namespace or namespace}
    body = resource.body | {"metadata": metadata}
    if resource.kind == "Secret":
        body.pop("stringData", None)
        body["data"] = secret_data(resource)
    return body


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
