"""An OCI registry in memory, for artifacts that no real client would push."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from tests.support.chart_servers import Call, Reply

CHART = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
SIGNATURE = "application/vnd.cncf.helm.chart.provenance.v1.prov"
_CONFIG = "application/vnd.cncf.helm.config.v1+json"
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_INDEX = "application/vnd.oci.image.index.v1+json"
_ROUTE = re.compile(r"/v2/(.+)/(tags|manifests|blobs)/([^/]+)")


@dataclass
class FakeRegistry:
    tags: dict[str, dict[str, str]] = field(default_factory=dict)  # by repository: each tag's digest
    blobs: dict[str, tuple[str, bytes]] = field(default_factory=dict)  # by digest: the media type and the content

    def push(self, repository: str, tag: str, layers: Sequence[tuple[str, bytes]], *, as_index: bool = False) -> None:
        config = json.dumps({"name": repository.rpartition("/")[2], "version": tag, "apiVersion": "v2"}).encode()
        content = {"config": self._add(_CONFIG, config), "layers": [self._add(*layer) for layer in layers]}
        pushed = self._add(_MANIFEST, json.dumps({"schemaVersion": 2, "mediaType": _MANIFEST, **content}).encode())
        if as_index:
            index = {"schemaVersion": 2, "mediaType": _INDEX, "manifests": [pushed]}
            pushed = self._add(_INDEX, json.dumps(index).encode())
        self.tags.setdefault(repository, {})[tag] = str(pushed["digest"])

    def answer(self, call: Call) -> Reply:
        if not (route := _ROUTE.fullmatch(call.path)):
            return Reply(body=b"{}")
        repository, what, name = route.groups()
        if repository not in self.tags:
            return _error("NAME_UNKNOWN")
        if what == "tags":
            return Reply(body=json.dumps({"name": repository, "tags": sorted(self.tags[repository])}).encode())
        if (digest := self.tags[repository].get(name, name)) not in self.blobs:
            return _error("MANIFEST_UNKNOWN")
        media_type, content = self.blobs[digest]
        return Reply(body=content, headers={"Content-Type": media_type, "Docker-Content-Digest": digest})

    def _add(self, media_type: str, content: bytes) -> dict[str, object]:
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        self.blobs[digest] = (media_type, content)
        return {"mediaType": media_type, "digest": digest, "size": len(content)}


def _error(code: str) -> Reply:
    body = json.dumps({"errors": [{"code": code, "message": code.lower().replace("_", " ")}]}).encode()
    return Reply(404, body, {"Content-Type": "application/json"})
