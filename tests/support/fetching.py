"""Ways to publish a chart, and to ask Flux for it. Each that fails has the words of Flux's real error."""

import gzip
import io
import json
import random
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tests.support.chart_servers import Call, Reply
from tests.support.fake_registry import CHART, SIGNATURE, FakeRegistry

HTTP, OCI, ARTIFACT = "an HTTP HelmRepository", "an OCI HelmRepository", "an OCIRepository"
SELECTOR = {"layerSelector": {"mediaType": CHART, "operation": "copy"}}


@dataclass(frozen=True)
class SetUp:
    name: str
    source: str
    asks: dict[str, Any]  # the chart's `version`, or fields of the OCIRepository's spec
    error: str = ""
    version: str = "1.0.0"  # in Chart.yaml
    tag: str = ""  # if it is not the version
    layers: Sequence[str] = (CHART,)
    quirk: str = ""


def tag(name: str, **more: Any) -> dict[str, Any]:
    return {"ref": {"tag": name}, **more}


def semver(wanted: str, **more: Any) -> dict[str, Any]:
    return {"ref": {"semver": wanted}, **more}


SET_UPS = [
    SetUp("http-plain", HTTP, {"version": "1.x"}),
    SetUp("http-v-version", HTTP, {"version": "1.0.0"}, version="v1.0.0"),
    SetUp("http-stale-digest", HTTP, {"version": "1.0.0"}, quirk="stale digest"),
    SetUp("http-oci-link", HTTP, {"version": "1.0.0"}, 'unsupported protocol scheme "oci"', quirk="oci link"),
    SetUp("http-no-version", HTTP, {"version": "2.0.0"}, "chart with version matching"),
    SetUp("http-no-archive", HTTP, {"version": "1.0.0"}, "404 Not Found", quirk="no archive"),
    SetUp("http-no-index", HTTP, {"version": "1.0.0"}, "404 Not Found", quirk="no index"),
    SetUp("http-large-chart", HTTP, {"version": "1.0.0"}, "exceeds", quirk="large"),
    SetUp("http-large-index", HTTP, {"version": "1.0.0"}, "exceeds", quirk="large index"),
    SetUp("oci-plain", OCI, {"version": "1.0.0"}),
    SetUp("oci-range", OCI, {"version": "1.x"}),
    SetUp("oci-signed", OCI, {"version": "1.0.0"}, layers=(SIGNATURE, CHART)),
    SetUp("oci-v-asked", OCI, {"version": "v1.0.0"}, "chart pull error"),
    SetUp("oci-v-tag", OCI, {"version": "1.0.0"}, "chart pull error", version="v1.0.0"),
    SetUp("oci-v-both", OCI, {"version": "v1.0.0"}, version="v1.0.0"),
    SetUp("oci-v-range", OCI, {"version": "1.x"}, "chart pull error", version="v1.0.0"),
    SetUp("oci-build-left-out", OCI, {"version": "1.0.0"}, "chart pull error", version="1.0.0+a", tag="1.0.0_a"),
    SetUp("oci-build", OCI, {"version": "1.0.0+a"}, version="1.0.0+a", tag="1.0.0_a"),
    SetUp("oci-build-range", OCI, {"version": "1.x"}, version="1.0.0+a", tag="1.0.0_a"),
    SetUp("oci-other-tag", OCI, {"version": "2.0.0"}, tag="2.0.0"),
    SetUp("oci-no-version", OCI, {"version": "2.0.0"}, "not found"),
    SetUp("oci-no-chart", OCI, {"version": "1.0.0"}, "not found", quirk="no repository"),
    SetUp("oci-index", OCI, {"version": "1.0.0"}, quirk="index"),
    SetUp("artifact-plain", ARTIFACT, tag("1.0.0")),
    SetUp("artifact-selector", ARTIFACT, tag("1.0.0", **SELECTOR), layers=(SIGNATURE, CHART)),
    SetUp("artifact-signature-last", ARTIFACT, tag("1.0.0"), layers=(CHART, SIGNATURE)),
    SetUp(
        "artifact-signature-first", ARTIFACT, tag("1.0.0"), "requires gzip-compressed body", layers=(SIGNATURE, CHART)
    ),
    SetUp(
        "artifact-wrong-selector",
        ARTIFACT,
        tag("1.0.0", layerSelector={"mediaType": "text/plain"}),
        "failed to find layer",
    ),
    SetUp(
        "artifact-other-tag",
        ARTIFACT,
        tag("2.0.0"),
        "artifact revision 2.0.0 does not match chart version 1.0.0",
        tag="2.0.0",
    ),
    SetUp("artifact-latest", ARTIFACT, {}, tag="latest"),
    SetUp("artifact-v-tag", ARTIFACT, tag("v1.0.0"), tag="v1.0.0"),
    SetUp("artifact-v-version", ARTIFACT, tag("1.0.0"), version="v1.0.0", tag="1.0.0"),
    SetUp("artifact-v-range", ARTIFACT, semver("1.x"), version="v1.0.0"),
    SetUp(
        "artifact-plus",
        ARTIFACT,
        tag("1.0.0+a"),
        "failed to determine artifact digest",
        version="1.0.0+a",
        tag="1.0.0_a",
    ),
    SetUp("artifact-underscore", ARTIFACT, tag("1.0.0_a"), version="1.0.0+a", tag="1.0.0_a"),
    SetUp(
        "artifact-build-range", ARTIFACT, semver("1.x"), "no match found for semver", version="1.0.0+a", tag="1.0.0_a"
    ),
    SetUp("artifact-build-selector", ARTIFACT, semver("1.x", **SELECTOR), version="1.0.0+a", tag="1.0.0_a"),
    SetUp("artifact-no-tag", ARTIFACT, tag("2.0.0"), "MANIFEST_UNKNOWN"),
    SetUp("artifact-index", ARTIFACT, tag("1.0.0"), quirk="index"),
]


@dataclass
class Publisher:
    """Answers for the charts of all the set-ups."""

    registry: FakeRegistry = field(default_factory=FakeRegistry)
    files: dict[str, bytes] = field(default_factory=dict)

    def answer(self, call: Call) -> Reply:
        if call.path.startswith("/v2/"):
            return self.registry.answer(call)
        return Reply(body=self.files[call.path]) if call.path in self.files else Reply(404)

    def publish(self, set_up: SetUp, authority: str) -> list[dict[str, Any]]:
        """Gives the source and the HelmRelease."""
        name, quirk, archive = set_up.name, set_up.quirk, _archive(set_up)
        if quirk != "no repository":
            layers = [(kind, archive if kind == CHART else b"signature") for kind in set_up.layers]
            self.registry.push(f"charts/{name}", set_up.tag or set_up.version, layers, as_index=quirk == "index")
        link = f"oci://{authority}/charts/{name}:{set_up.version}" if quirk == "oci link" else "chart.tgz"
        entry = {"apiVersion": "v2", "name": name, "version": set_up.version, "urls": [link]}
        entry |= {"digest": "0" * 64} if quirk == "stale digest" else {}
        index = json.dumps({"apiVersion": "v1", "entries": {name: [entry]}}) + " " * 2**20 * 51 * (
            quirk == "large index"
        )
        self.files |= {} if quirk == "no index" else {f"/{name}/index.yaml": index.encode()}
        self.files |= {} if quirk == "no archive" else {f"/{name}/chart.tgz": archive}
        return _objects(set_up, authority)


def _objects(set_up: SetUp, authority: str) -> list[dict[str, Any]]:
    name, kind = set_up.name, "OCIRepository" if set_up.source == ARTIFACT else "HelmRepository"
    sources: dict[str, dict[str, Any]] = {
        HTTP: {"url": f"http://{authority}/{name}"},
        OCI: {"url": f"oci://{authority}/charts", "type": "oci", "insecure": True},
        ARTIFACT: {"url": f"oci://{authority}/charts/{name}", "insecure": True, **set_up.asks},
    }
    reference = {"kind": kind, "name": name}
    chart = {"chart": {"spec": {"chart": name, "sourceRef": reference, **set_up.asks}}}
    release = {"chartRef": reference} if set_up.source == ARTIFACT else chart
    return [
        {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": "default"}, "spec": spec}
        for api, kind, spec in (
            ("source.toolkit.fluxcd.io/v1", kind, {"interval": "10m", **sources[set_up.source]}),
            ("helm.toolkit.fluxcd.io/v2", "HelmRelease", {"interval": "10m", **release}),
        )
    ]


def _archive(set_up: SetUp) -> bytes:
    files = {
        "Chart.yaml": f"apiVersion: v2\nname: {set_up.name}\nversion: {set_up.version}\n".encode(),
        "templates/map.yaml": b"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n",
    }
    if set_up.quirk == "large":
        files |= {f"noise-{number}": random.Random(number).randbytes(4 * 2**20) for number in range(3)}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"{set_up.name}/{name}")
            entry.size, entry.mode = len(data), 0o644
            tar.addfile(entry, io.BytesIO(data))
    return gzip.compress(packed.getvalue(), compresslevel=1, mtime=0)
