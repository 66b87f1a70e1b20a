"""Writes rules/facts/kubernetes-apis.json from a clone of github.com/kubernetes/api.

    python scripts/derive_kubernetes_apis.py PATH_TO_KUBERNETES_API_GIT_DIR

The source says which types exist, not which ones a server offers. After a new release,
check the result with compare_kubernetes_apis.py and correct it in the tables below.
"""

import argparse
import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

OUTPUT = Path(__file__).resolve().parent.parent / "rules" / "facts" / "kubernetes-apis.json"
OLDEST_MINOR = 16
# Betas introduced from this minor on are off unless a cluster switches them on (KEP-3136).
NEW_BETAS_OFF = 24

Key = tuple[str, str]  # apiVersion, kind


@dataclass
class Api:
    namespaced: bool
    introduced: int
    removed: int | None = None


@dataclass
class Release:
    """What the source of one minor says."""

    markers: dict[Key, set[str]] = field(default_factory=dict)
    introduced: dict[Key, int] = field(default_factory=dict)
    removed: dict[Key, int] = field(default_factory=dict)


# Binding has no client of its own, and the other two kinds live in other repositories.
NOT_IN_SOURCE = {
    ("v1", "Binding"): Api(namespaced=True, introduced=0),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"): Api(namespaced=False, introduced=16),
    ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition"): Api(namespaced=False, introduced=7, removed=22),
    ("apiregistration.k8s.io/v1", "APIService"): Api(namespaced=False, introduced=10),
    ("apiregistration.k8s.io/v1beta1", "APIService"): Api(namespaced=False, introduced=7, removed=22),
}

# In the source of 1.11 only; it became a custom resource in the group autoscaling.k8s.io.
NEVER_SERVED = {("autoscaling/v2beta1", "VerticalPodAutoscaler")}

# Types that stayed in the source after the server dropped them, with no date of removal or a later one.
REMOVED: dict[Key, int] = {
    ("extensions/v1beta1", "ThirdPartyResource"): 8,
    ("networking.k8s.io/v1alpha1", "IPAddress"): 31,
    ("networking.k8s.io/v1alpha1", "ServiceCIDR"): 31,
    ("node.k8s.io/v1alpha1", "RuntimeClass"): 24,
    ("rbac.authorization.k8s.io/v1alpha1", "ClusterRole"): 23,
    ("rbac.authorization.k8s.io/v1alpha1", "ClusterRoleBinding"): 23,
    ("rbac.authorization.k8s.io/v1alpha1", "Role"): 23,
    ("rbac.authorization.k8s.io/v1alpha1", "RoleBinding"): 23,
    ("scheduling.k8s.io/v1alpha1", "PriorityClass"): 23,
    ("storage.k8s.io/v1alpha1", "VolumeAttachment"): 23,
}

# Types that were in the source before a server offered them.
INTRODUCED: dict[Key, int] = {
    ("flowcontrol.apiserver.k8s.io/v1alpha1", "FlowSchema"): 18,
    ("flowcontrol.apiserver.k8s.io/v1alpha1", "PriorityLevelConfiguration"): 18,
}

# A new version of a beta that was already on stayed on.
BETAS_STILL_ON = {"flowcontrol.apiserver.k8s.io/v1beta3"}


def subresource(
    name: str, kind: str, api_version: str | None = None, *, since: int = 0, removed: int | None = None
) -> dict[str, object]:
    return {"name": name, "kind": kind, "api_version": api_version, "since": since, "removed": removed}


# From discovery, since the source marks few of them. Only those with a kind other than their parent's.
SCALE = subresource("scale", "Scale", "autoscaling/v1")
SUBRESOURCES = {
    ("apps/v1", "Deployment"): [SCALE],
    ("apps/v1", "ReplicaSet"): [SCALE],
    ("apps/v1", "StatefulSet"): [SCALE],
    ("v1", "Node"): [subresource("proxy", "NodeProxyOptions")],
    ("v1", "Pod"): [
        subresource("attach", "PodAttachOptions"),
        subresource("binding", "Binding"),
        subresource("eviction", "Eviction", "policy/v1beta1", removed=22),
        subresource("eviction", "Eviction", "policy/v1", since=22),
        subresource("exec", "PodExecOptions"),
        subresource("portforward", "PodPortForwardOptions"),
        subresource("proxy", "PodProxyOptions"),
    ],
    ("v1", "ReplicationController"): [SCALE],
    ("v1", "Service"): [subresource("proxy", "ServiceProxyOptions")],
    # Before 1.20 it needs an issuer, which a server could do without.
    ("v1", "ServiceAccount"): [subresource("token", "TokenRequest", "authentication.k8s.io/v1", since=20)],
}


def git(repository: Path, *arguments: str) -> list[str]:
    command = ["git", "-C", str(repository), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def released_tags(repository: Path) -> dict[int, str]:
    matches = (re.fullmatch(r"kubernetes-1\.(\d+)\.0", tag) for tag in git(repository, "tag"))
    return dict(sorted((int(match[1]), match[0]) for match in matches if match))


def grep(repository: Path, tag: str, pattern: str) -> Iterator[tuple[Path, str]]:
    """Yields the package and the text of each line of Go that matches."""
    for hit in git(repository, "grep", "-E", pattern, tag, "--", "*/v*/*.go", ":!*.pb.go", ":!*_test.go"):
        _, path, line = hit.split(":", 2)
        yield Path(path).parent, line


def read_release(repository: Path, tag: str) -> Release:
    groups = {package: line.split('"')[1] for package, line in grep(repository, tag, "^const GroupName = ")}
    release = Release()
    markers: set[str] = set()
    awaited: tuple[dict[Key, int], Key] | None = None
    for package, line in grep(repository, tag, r"^// ?\+genclient|^type |^func .* APILifecycle|return 1, [0-9]+$"):
        api_version = f"{groups[package]}/{package.name}".lstrip("/")
        if match := re.match(r"// ?\+(genclient\S*)", line):
            markers.add(match[1])
        elif match := re.match(r"type (\w+)", line):
            if "genclient" in markers:
                release.markers[api_version, match[1]] = markers
            markers = set()
        elif match := re.match(r"func \(in \*(\w+)\) APILifecycle(Introduced|Removed)", line):
            awaited = (release.introduced if match[2] == "Introduced" else release.removed), (api_version, match[1])
        elif awaited:
            dates, key = awaited
            dates[key] = int(line.split()[-1])
            awaited = None
    return release


def merge(releases: dict[int, Release]) -> dict[Key, Api]:
    """Types get deleted and dates get moved, so every release is read and the last word counts."""
    announced_introductions = {key: at for release in releases.values() for key, at in release.introduced.items()}
    announced_removals = {key: at for release in releases.values() for key, at in release.removed.items()}
    apis = {}
    for key in {key for release in releases.values() for key in release.markers} - NEVER_SERVED:
        minors = [minor for minor, release in releases.items() if key in release.markers]
        first, last = min(minors), max(minors)
        markers = releases[last].markers[key]
        if "genclient:noVerbs" in markers:
            continue
        # Announced introductions are often a minor or two off: they only fill in what is older than the tags.
        introduced = min(first, announced_introductions.get(key, first)) if first == min(releases) else first
        ends = [REMOVED.get(key), announced_removals.get(key), last + 1 if last < max(releases) else None]
        removed = min((end for end in ends if end is not None), default=None)
        apis[key] = Api("genclient:nonNamespaced" not in markers, INTRODUCED.get(key, introduced), removed)
    return apis | NOT_IN_SOURCE


def plural(kind: str) -> str:
    name = kind.lower()
    if name.endswith(("endpoints", "parameters")):
        return name
    if name.endswith("s"):
        return f"{name}es"
    return re.sub(r"(?<![aeiou])y$", "ie", name) + "s"


def on_by_default(api_version: str, introduced: int) -> bool:
    version = api_version.rpartition("/")[2]
    if "beta" in version:
        return introduced < NEW_BETAS_OFF or api_version in BETAS_STILL_ON
    return "alpha" not in version


def row(key: Key, api: Api) -> dict[str, object]:
    api_version, kind = key
    return {
        "api_version": api_version,
        "kind": kind,
        "plural": plural(kind),
        "namespaced": api.namespaced,
        "introduced": api.introduced,
        "removed": api.removed,
        "on_by_default": on_by_default(api_version, api.introduced),
        "subresources": SUBRESOURCES.get(key, []),
    }


def table(apis: dict[Key, Api], tags: dict[int, str]) -> str:
    source = (
        f"Derived from github.com/kubernetes/api, {tags[min(tags)]} to {tags[max(tags)]}, "
        "by scripts/derive_kubernetes_apis.py. Do not edit."
    )
    rows = ",\n".join(f"    {json.dumps(row(key, apis[key]))}" for key in sorted(apis))
    return f'{{\n  "source": {json.dumps(source)},\n  "newest_minor": {max(tags)},\n  "apis": [\n{rows}\n  ]\n}}\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path, help="a clone of kubernetes/api with its tags; it may be bare")
    repository = parser.parse_args().repository
    try:
        tags = released_tags(repository)
    except subprocess.CalledProcessError:
        parser.error(f"{repository} is not a git repository")
    # A missing release would shift the dates of whatever came or went in it.
    if OLDEST_MINOR not in tags or len(tags) != max(tags) - min(tags) + 1:
        parser.error(f"{repository} lacks some of the tags kubernetes-1.N.0: run `git fetch --tags` there")
    apis = merge({minor: read_release(repository, tag) for minor, tag in tags.items()})
    OUTPUT.write_text(table(apis, tags), encoding="utf-8")
    print(f"wrote {len(apis)} APIs, up to Kubernetes 1.{max(tags)}, to {OUTPUT}")


if __name__ == "__main__":
    main()
