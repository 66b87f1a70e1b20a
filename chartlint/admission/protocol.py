"""AdmissionReview v1: reads a request, and builds a response that suits both the API server and Flux."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from chartlint.live.api import Body
from chartlint.model.data import dig, map_at, text_at

_ENVELOPE = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
# If all warnings together are longer than this, the API server cuts each to 256 characters.
_MAX_WARNINGS_LENGTH = 4000
_MAX_LINE_LENGTH = 900
_MAX_REASONS = 10
# Flux treats an error with one of these phrases as an immutable field. With `force` it then deletes and recreates the
# object. For a HelmRelease that is an uninstall.
_IS_IMMUTABLE = re.compile("is immutable", re.I)
_IMMUTABLE_FIELD = re.compile("immutable field", re.I)


class MalformedError(Exception):
    pass


@dataclass(frozen=True)
class AdmissionRequest:
    uid: str
    operation: str
    kind: str
    namespace: str
    name: str
    subresource: str
    user: Body
    new: Body
    old: Body
    is_dry_run: bool
    size: int  # of the whole review, in bytes


def read_request(data: bytes) -> AdmissionRequest:
    try:
        review = json.loads(data)
    except (ValueError, RecursionError):
        raise MalformedError("the body is not JSON") from None
    request = map_at(review, "request")
    if any(dig(review, key) != value for key, value in _ENVELOPE.items()) or not text_at(request, "uid"):
        raise MalformedError("the body is not an admission.k8s.io/v1 AdmissionReview with a request.uid")
    new, old = map_at(request, "object"), map_at(request, "oldObject")
    return AdmissionRequest(
        uid=request["uid"],
        operation=text_at(request, "operation"),
        kind=text_at(new or old, "kind"),
        namespace=text_at(request, "namespace") or text_at(new or old, "metadata", "namespace"),
        name=text_at(new or old, "metadata", "name"),
        subresource=text_at(request, "subResource"),
        user=map_at(request, "userInfo"),
        new=new,
        old=old,
        is_dry_run=request.get("dryRun") is True,
        size=len(data),
    )


def answer(uid: str, reasons: Sequence[str], warnings: Sequence[str]) -> dict[str, Any]:
    """The AdmissionReview response. It is a denial if there are `reasons`."""
    response: dict[str, Any] = {"uid": uid, "allowed": not reasons}
    if reasons:
        lines = [_line(reason) for reason in reasons[:_MAX_REASONS]]
        if len(reasons) > _MAX_REASONS:
            lines.append(f"and {len(reasons) - _MAX_REASONS} more")
        # Use 403, because Flux also treats 409, 422, Conflict and Invalid as an immutable field.
        response["status"] = {"code": 403, "reason": "Forbidden", "message": "\n".join(lines)}
    if warnings:
        response["warnings"] = _within_limit(list(dict.fromkeys(map(_line, warnings))))
    return _ENVELOPE | {"response": response}


def _line(text: str) -> str:
    """The API server drops a warning that holds a control character."""
    text = " ".join("".join(char if char.isprintable() else " " for char in text[: 2 * _MAX_LINE_LENGTH]).split())
    text = _IMMUTABLE_FIELD.sub("unchangeable field", _IS_IMMUTABLE.sub("cannot be changed", text))
    return text if len(text) <= _MAX_LINE_LENGTH else f"{text[:_MAX_LINE_LENGTH]}…"


def _within_limit(warnings: list[str]) -> list[str]:
    room = _MAX_WARNINGS_LENGTH
    for index, warning in enumerate(warnings):
        room -= len(warning)
        if room < 0:
            return [*warnings[:index], f"chartlint: and {len(warnings) - index} more"]
    return warnings
