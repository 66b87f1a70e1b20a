"""Helm's record of one revision of a release, as it keeps it in a Secret."""

import base64
import json
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError
from chartlint.helm.manifest import resources_of, split
from chartlint.kube.equality import decode_base64
from chartlint.model.data import dig, list_at, map_at, text_at
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.values import merged_without_nulls

SECRET_TYPE = "helm.sh/release.v1"
# A Secret holds 1 MiB, which gzip can turn into 1 GiB.
MAX_BYTES = 24 * 2**20
_SOURCE = re.compile(r"# Source: (.+)")

Parsed = dict[str, Any]  # documents by their text, so that what two revisions share is read once


class RecordError(Exception):
    """The record cannot be read. The message never quotes the record."""


class RecordTooLargeError(RecordError):
    pass


@dataclass(frozen=True)
class Record:
    name: str
    namespace: str  # of the release; Flux may store the record in another
    revision: int
    status: str
    apply_method: str  # `ssa` or `csa` from Helm 4, empty from Helm 3
    _fields: dict[str, Any] = field(repr=False)

    @property
    def label(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def started(self) -> datetime | None:
        try:
            return datetime.fromisoformat(text_at(self._fields, "info", "last_deployed")).astimezone(UTC)
        except (ValueError, OverflowError):
            return None

    @property
    def chart_metadata(self) -> dict[str, Any]:
        return map_at(self._fields, "chart", "metadata")

    @property
    def given_values(self) -> dict[str, Any]:
        """The values that the user supplied, without the chart's defaults."""
        return map_at(self._fields, "config")

    def release(self, parsed: Parsed | None = None, checkpoint: Callable[[], None] = lambda: None) -> Release:
        """The release has no `crds/`, and neither the templates nor the default values of subcharts.

        `checkpoint` is called before each document is parsed, and may raise to stop the work.
        """
        chart = map_at(self._fields, "chart")
        templates = {text_at(template, "name"): text_at(template, "data") for template in list_at(chart, "templates")}
        return Release(
            label=self.label,
            name=self.name,
            namespace=self.namespace,
            resources=tuple(self._resources({} if parsed is None else parsed, checkpoint)),
            rendered=True,
            available=frozenset({Requirement.CHART, Requirement.PREVIOUS}),
            metadata=self.chart_metadata,
            values=merged_without_nulls(map_at(chart, "values"), self.given_values),
            template=lambda file: decode_base64(templates.get(file, "")),
        )

    def _resources(self, parsed: Parsed, checkpoint: Callable[[], None]) -> Iterator[Resource]:
        ordinary = (text for _, text in split(text_at(self._fields, "manifest")))
        documents = [(found[1] if (found := _SOURCE.match(text)) else "", text) for text in ordinary]
        documents += [(text_at(hook, "path"), text_at(hook, "manifest")) for hook in list_at(self._fields, "hooks")]
        for index, (path, text) in enumerate(documents):
            if (text := text.rstrip("\n") + "\n") not in parsed:
                checkpoint()
                try:
                    parsed[text] = read_one(text).value
                except YamlError:
                    raise RecordError(f"document {index + 1} of its manifest does not parse") from None
            yield from resources_of(parsed[text], path.strip().partition("/")[2], index)


def is_record(secret: Any) -> bool:
    return text_at(secret, "type") == SECRET_TYPE and label_of(secret, "owner") == "helm"


def label_of(secret: Any, name: str) -> str:
    """The labels `name`, `version` and `status` repeat what the record says."""
    return text_at(secret, "metadata", "labels", name)


def read_record(secret: Any, max_bytes: int = MAX_BYTES) -> Record:
    try:
        packed = base64.b64decode(base64.b64decode(text_at(secret, "data", "release")))
        fields = json.loads(_unpacked(packed, max_bytes))
    except (ValueError, RecursionError, zlib.error):
        raise RecordError("it is not gzipped JSON in base64") from None
    name, revision = text_at(fields, "name"), dig(fields, "version")
    if not name or not isinstance(revision, int):
        raise RecordError("it names no release and revision")
    namespace = text_at(fields, "namespace") or text_at(secret, "metadata", "namespace")
    return Record(name, namespace, revision, text_at(fields, "info", "status"), text_at(fields, "apply_method"), fields)


def _unpacked(data: bytes, max_bytes: int) -> bytes:
    if data.startswith(b"\x1f\x8b"):  # Helm reads plain JSON too
        data = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(data, max_bytes + 1)
    if len(data) > max_bytes:
        raise RecordTooLargeError(f"it unpacks to more than {max_bytes >> 20} MiB")
    return data
