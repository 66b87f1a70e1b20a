"""Compares the table of built-in APIs with the discovery of a real API server. Exits with 1 if they differ.

    python scripts/compare_kubernetes_apis.py https://127.0.0.1:6443 --token-file token --ca-file apiserver.crt

Use a server with no custom resources and no aggregated APIs, in one of two states: with its
defaults, or, for --all-enabled, started with

    --runtime-config=api/all=true --feature-gates=AllAlpha=true,AllBeta=true

On 1.17 to 1.20 api/all leaves one out: add --runtime-config=discovery.k8s.io/v1alpha1=true.
"""

import argparse
import json
import ssl
import sys
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chartlint.kube import apis
from chartlint.kube.apis import Availability, BuiltinApi

TABLE = Path(__file__).resolve().parent.parent / "rules" / "facts" / "kubernetes-apis.json"
# The last minor that can switch the workload APIs removed in 1.16 back on. The table calls them removed.
LAST_WITH_OLD_WORKLOADS = 17


@dataclass(frozen=True, order=True)
class Resource:
    api_version: str
    name: str  # "deployments", or "deployments/scale"
    kind: str
    namespaced: bool
    kind_api_version: str = ""

    def __str__(self) -> str:
        kind = f"{self.kind_api_version} {self.kind}".strip()
        return f"{self.api_version} {self.name} ({kind}, {'namespaced' if self.namespaced else 'cluster-wide'})"


@dataclass(frozen=True)
class Discovery:
    minor: int
    preferred_versions: list[str]
    resources: set[Resource]


def discover(server: str, token: str, ca_file: Path) -> Discovery:
    context = ssl.create_default_context(cafile=ca_file)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))

    def get(path: str) -> Any:
        request = urllib.request.Request(f"{server.rstrip('/')}/{path}")
        request.add_unredirected_header("Authorization", f"Bearer {token}")
        with opener.open(request, timeout=30) as response:
            return json.load(response)

    groups = get("apis")["groups"]
    paths = ["api/v1", *(f"apis/{version['groupVersion']}" for group in groups for version in group["versions"])]
    return Discovery(
        minor=int(get("version")["gitVersion"].split(".")[1]),
        preferred_versions=[group["preferredVersion"]["groupVersion"] for group in groups],
        resources={resource for path in paths for resource in listed_resources(get(path))},
    )


def listed_resources(listing: dict[str, Any]) -> Iterator[Resource]:
    """Leaves out the subresources that have their parent's kind, as the table does."""
    kinds = {entry["name"]: entry["kind"] for entry in listing["resources"]}
    for entry in listing["resources"]:
        parent, _, subresource = entry["name"].partition("/")
        if not subresource or entry["kind"] != kinds.get(parent):
            kind_api_version = f"{entry.get('group', '')}/{entry.get('version', '')}".strip("/")
            yield Resource(listing["groupVersion"], entry["name"], entry["kind"], entry["namespaced"], kind_api_version)


def resource_of(api: BuiltinApi) -> Resource:
    return Resource(api.api_version, api.plural, api.kind, api.namespaced)


def differences_by_default(server: Discovery) -> Iterator[str]:
    expected = set()
    preferred: dict[str, str] = {}
    for api in apis.served(server.minor):
        preferred.setdefault(api.api_version.rpartition("/")[0], api.api_version)
        expected.add(resource_of(api))
        for sub in api.subresources:
            if sub.is_served(server.minor):
                name = f"{api.plural}/{sub.name}"
                expected.add(Resource(api.api_version, name, sub.kind, api.namespaced, sub.api_version or ""))
    for resource in sorted(server.resources - expected):
        yield f"only on the server: {resource}"
    for resource in sorted(expected - server.resources):
        yield f"only in the table: {resource}"
    for api_version in server.preferred_versions:
        if api_version not in preferred.values():
            yield f"preferred only by the server: {api_version}"


def differences_with_all_enabled(server: Discovery) -> Iterator[str]:
    for resource in sorted(server.resources):
        if "/" in resource.name:
            continue
        api = apis.find(resource.api_version, resource.kind)
        if api is None:
            yield f"only on the server: {resource}"
        elif resource != resource_of(api):
            yield f"the server has {resource}, the table {resource_of(api)}"
        elif not exists(api, server.minor) and not (api.removed == 16 and server.minor <= LAST_WITH_OLD_WORKLOADS):
            yield f"served, but {api.availability(server.minor).name} in the table: {resource}"
    for api in all_apis():
        if exists(api, server.minor) and resource_of(api) not in server.resources:
            yield f"only in the table: {resource_of(api)}"


def all_apis() -> list[BuiltinApi]:
    """Read from the file, since `apis` lists only what is on by default."""
    rows = json.loads(TABLE.read_bytes())["apis"]
    return [api for row in rows if (api := apis.find(row["api_version"], row["kind"]))]


def exists(api: BuiltinApi, minor: int) -> bool:
    return api.availability(minor) in (Availability.SERVED, Availability.OFF_BY_DEFAULT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server", help="the API server's URL")
    parser.add_argument("--token-file", type=Path, required=True, help="a file with a bearer token")
    parser.add_argument("--ca-file", type=Path, required=True, help="the certificate that signs the server's")
    parser.add_argument("--all-enabled", action="store_true", help="the server has every API and feature switched on")
    arguments = parser.parse_args()
    try:
        server = discover(arguments.server, arguments.token_file.read_text().strip(), arguments.ca_file)
    except (OSError, ValueError) as error:
        parser.error(f"cannot read the discovery of {arguments.server}: {error}")
    compare = differences_with_all_enabled if arguments.all_enabled else differences_by_default
    differences = list(compare(server))
    summary = f"Kubernetes 1.{server.minor}: {len(server.resources)} resources, {len(differences)} differences"
    print(*differences, summary, sep="\n")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
